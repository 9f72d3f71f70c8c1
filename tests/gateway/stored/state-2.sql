BEGIN TRANSACTION;
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    phase TEXT NOT NULL,
    workers TEXT NOT NULL DEFAULT '[]',
    log_chars INTEGER NOT NULL DEFAULT 0,
    ended REAL
);
INSERT INTO "jobs" VALUES(3772569230823634438,'waiting','waiting','[]',0,NULL);
INSERT INTO "jobs" VALUES(3772569230825008390,'sent','sent','["127.0.0.1:27777", "127.0.0.1:27778"]',41,NULL);
INSERT INTO "jobs" VALUES(3772569230827590702,'ended','ended','["127.0.0.1:27777"]',75,1.79890119115331459037e+09);
CREATE TABLE log (
    position INTEGER PRIMARY KEY,
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    line TEXT NOT NULL
);
INSERT INTO "log" VALUES(1,3772569230825008390,'under way');
INSERT INTO "log" VALUES(2,3772569230827590702,'first');
INSERT INTO "log" VALUES(3,3772569230827590702,'second');
CREATE TABLE orders (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, body TEXT NOT NULL);
INSERT INTO "orders" VALUES(3772569230823634438,'{"app_name":"shop","job_id":7,"wf_instance_id":99,"job_params":"rows=3","context":{"city":"杭州"},"standalone":true,"instance_params":"order-42","processor_type":1,"processor_info":"App$Echo","execute_type":1,"concurrency":5,"task_retry_num":0,"instance_time_limit":9000,"log_config":{},"advanced_runtime_config":{},"designated_workers":"","max_worker_count":0,"min_cpu_cores":0.0,"min_memory_space":0.0,"min_disk_space":0.0,"dispatch_strategy":1,"dispatch_strategy_config":""}');
INSERT INTO "orders" VALUES(3772569230825008390,'{"app_name":"shop","job_id":7,"wf_instance_id":99,"job_params":"rows=3","context":{"city":"杭州"},"standalone":false,"instance_params":null,"processor_type":1,"processor_info":"App$Echo","execute_type":2,"concurrency":5,"task_retry_num":0,"instance_time_limit":9000,"log_config":{},"advanced_runtime_config":{},"designated_workers":"","max_worker_count":0,"min_cpu_cores":0.0,"min_memory_space":0.0,"min_disk_space":0.0,"dispatch_strategy":1,"dispatch_strategy_config":""}');
CREATE TABLE outcomes (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, body TEXT NOT NULL);
INSERT INTO "outcomes" VALUES(3772569230827590702,'{"succeeded":true,"result":"done","appended":{"n":"3"}}');
CREATE INDEX jobs_by_end ON jobs (ended);
CREATE INDEX log_by_job ON log (job);
COMMIT;
PRAGMA user_version = 2;
