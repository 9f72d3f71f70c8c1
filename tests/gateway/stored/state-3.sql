BEGIN TRANSACTION;
CREATE TABLE powerdag_gateway_bodies (
	job INTEGER NOT NULL,
	body TEXT NOT NULL,
	PRIMARY KEY (job),
	FOREIGN KEY(job) REFERENCES powerdag_gateway_jobs (id) ON DELETE CASCADE
);
INSERT INTO "powerdag_gateway_bodies" VALUES(3772588038826898956,'{"app_name":"shop","job_id":7,"wf_instance_id":99,"job_params":"rows=3","context":{"city":"杭州"},"standalone":true,"instance_params":"order-42","beat":{"name":"tick","kind":"FIXED_RATE","milliseconds":5000,"max_at_once":0,"until":null,"alarm_config":{}},"processor_type":1,"processor_info":"App$Echo","execute_type":1,"concurrency":5,"task_retry_num":0,"instance_time_limit":9000,"log_config":{},"advanced_runtime_config":{},"designated_workers":"","max_worker_count":0,"min_cpu_cores":0.0,"min_memory_space":0.0,"min_disk_space":0.0,"dispatch_strategy":1,"dispatch_strategy_config":""}');
INSERT INTO "powerdag_gateway_bodies" VALUES(3772588038829242473,'{"app_name":"shop","job_id":7,"wf_instance_id":99,"job_params":"rows=3","context":{"city":"杭州"},"standalone":false,"instance_params":null,"beat":null,"processor_type":1,"processor_info":"App$Echo","execute_type":2,"concurrency":5,"task_retry_num":0,"instance_time_limit":9000,"log_config":{},"advanced_runtime_config":{},"designated_workers":"","max_worker_count":0,"min_cpu_cores":0.0,"min_memory_space":0.0,"min_disk_space":0.0,"dispatch_strategy":1,"dispatch_strategy_config":""}');
INSERT INTO "powerdag_gateway_bodies" VALUES(3772588038856407586,'{"succeeded":true,"result":"done","appended":{"n":"3"}}');
CREATE TABLE powerdag_gateway_format (
	number INTEGER NOT NULL,
	PRIMARY KEY (number)
);
INSERT INTO "powerdag_gateway_format" VALUES(3);
CREATE TABLE powerdag_gateway_jobs (
	id INTEGER NOT NULL,
	job_key VARCHAR(255) NOT NULL,
	workers TEXT NOT NULL,
	sent DOUBLE,
	ended DOUBLE,
	body_chars INTEGER NOT NULL,
	log_chars INTEGER NOT NULL,
	PRIMARY KEY (id),
	UNIQUE (job_key)
);
INSERT INTO "powerdag_gateway_jobs" VALUES(3772588038826898956,'waiting','[]',NULL,NULL,585,0);
INSERT INTO "powerdag_gateway_jobs" VALUES(3772588038829242473,'sent','["127.0.0.1:27777", "127.0.0.1:27778"]',1.79891015951556587212e+09,NULL,482,41);
INSERT INTO "powerdag_gateway_jobs" VALUES(3772588038856407586,'ended','["127.0.0.1:27777"]',1.79891015952347826955e+09,1.79891015953151130676e+09,55,75);
CREATE TABLE powerdag_gateway_log (
	position INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	job INTEGER NOT NULL,
	line TEXT NOT NULL,
	FOREIGN KEY(job) REFERENCES powerdag_gateway_jobs (id) ON DELETE CASCADE
);
INSERT INTO "powerdag_gateway_log" VALUES(1,3772588038829242473,'under way');
INSERT INTO "powerdag_gateway_log" VALUES(2,3772588038856407586,'first');
INSERT INTO "powerdag_gateway_log" VALUES(3,3772588038856407586,'second');
CREATE INDEX ix_powerdag_gateway_jobs_ended ON powerdag_gateway_jobs (ended);
CREATE INDEX ix_powerdag_gateway_log_job ON powerdag_gateway_log (job);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('powerdag_gateway_log',3);
COMMIT;
