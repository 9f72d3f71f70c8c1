import com.google.common.util.concurrent.Uninterruptibles;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tech.powerjob.common.enums.Protocol;
import tech.powerjob.worker.PowerJobWorker;
import tech.powerjob.worker.common.PowerJobWorkerConfig;
import tech.powerjob.worker.common.constants.StoreStrategy;
import tech.powerjob.worker.core.processor.ProcessResult;
import tech.powerjob.worker.core.processor.TaskContext;
import tech.powerjob.worker.core.processor.TaskResult;
import tech.powerjob.worker.core.processor.sdk.BasicProcessor;
import tech.powerjob.worker.core.processor.sdk.BroadcastProcessor;
import tech.powerjob.worker.core.processor.sdk.MapProcessor;
import tech.powerjob.worker.core.processor.sdk.MapReduceProcessor;

/** An ordinary service with a PowerJob worker in it. Arguments: server address, app name, port, tag, protocol. */
public class App {
    static String tag;

    public static void main(String[] args) throws Exception {
        int port = Integer.parseInt(args[2]);
        tag = args[3];

        // A starting worker briefly listens on every network card, unless its port is taken.
        // It asks for the app's name after that, and before it listens in earnest.
        ServerSocket placeholder = new ServerSocket(port, 1, InetAddress.getLoopbackAddress());
        PowerJobWorkerConfig config = new PowerJobWorkerConfig() {
            @Override
            public String getAppName() {
                try {
                    placeholder.close();
                } catch (java.io.IOException error) {
                    throw new IllegalStateException(error);
                }
                return args[1];
            }
        };
        config.setServerAddress(new ArrayList<>(List.of(args[0].split(","))));
        config.setPort(port);
        config.setTag(tag);
        config.setProtocol(Protocol.valueOf(args[4]));
        config.setStoreStrategy(StoreStrategy.MEMORY);
        config.setHealthReportInterval(Integer.getInteger("heartbeat", 10));
        new PowerJobWorker(config).init();

        // Ends with the test that started it.
        System.in.read();
        Runtime.getRuntime().halt(0);
    }

    /** A worker drops, as out of date, the result of a sub-task that ends before its receipt has been reported. */
    static void takeAMoment() {
        Uninterruptibles.sleepUninterruptibly(300, TimeUnit.MILLISECONDS);
    }

    public static class Echo implements BasicProcessor {
        public ProcessResult process(TaskContext context) {
            Map<String, String> seen = new TreeMap<>(context.getWorkflowContext().fetchWorkflowContext());
            context.getOmsLogger().warn("echo of {}", context.getJobParams());
            context.getWorkflowContext().appendData2WfContext("seen", seen);
            context.getWorkflowContext().appendData2WfContext("worker", tag);
            context.getWorkflowContext().appendData2WfContext("run", context.getWorkflowContext().getWfInstanceId());
            return new ProcessResult(true, context.getJobParams());
        }
    }

    public static class Started implements BasicProcessor {
        public ProcessResult process(TaskContext context) {
            boolean alone = context.getWorkflowContext().getWfInstanceId() == null;
            return new ProcessResult(alone, context.getJobParams() + " with " + context.getInstanceParams());
        }
    }

    public static class Empty implements BasicProcessor {
        public ProcessResult process(TaskContext context) {
            return new ProcessResult(true);
        }
    }

    /** Adds a line to the file that its parameters name, and fails while that file has a ".fail" beside it. */
    public static class Tick implements BasicProcessor {
        public ProcessResult process(TaskContext context) throws Exception {
            Wait.note(context, tag + ":" + context.getInstanceId() + ":" + context.getInstanceParams());
            return new ProcessResult(!Files.exists(Path.of(context.getJobParams() + ".fail")), "库存不足");
        }
    }

    public static class Fail implements BasicProcessor {
        public ProcessResult process(TaskContext context) {
            context.getWorkflowContext().appendData2WfContext("tries", context.getCurrentRetryTimes() + 1);
            throw new IllegalStateException("out of stock");
        }
    }

    /** Notes its start in the file that its parameters name, and runs until that file has a ".go" beside it. */
    public static class Wait implements BasicProcessor {
        public ProcessResult process(TaskContext context) throws Exception {
            note(context, "started");
            context.getOmsLogger().info("waiting on {}", tag);
            try {
                while (!Files.exists(Path.of(context.getJobParams() + ".go"))) {
                    Thread.sleep(50);
                }
            } catch (InterruptedException error) {
                note(context, "interrupted");
                throw error;
            }
            note(context, "finished");
            context.getWorkflowContext().appendData2WfContext("waited", "yes");
            return new ProcessResult(true, "released");
        }

        private static void note(TaskContext context, String event) throws Exception {
            Path file = Path.of(context.getJobParams());
            Files.writeString(file, event + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        }
    }

    public static class Everywhere implements BroadcastProcessor {
        public ProcessResult preProcess(TaskContext context) {
            takeAMoment();
            return new ProcessResult(true);
        }

        public ProcessResult process(TaskContext context) {
            takeAMoment();
            context.getOmsLogger().info("broadcast reached {}", tag);
            context.getWorkflowContext().appendData2WfContext("on " + tag, context.getJobParams());
            return new ProcessResult(true, tag);
        }

        public ProcessResult postProcess(TaskContext context, List<TaskResult> results) {
            takeAMoment();
            // The empty result is that of preProcess.
            Stream<String> tags = results.stream().map(TaskResult::getResult).filter(result -> !result.isEmpty());
            return new ProcessResult(true, tags.sorted().collect(Collectors.joining(",")));
        }
    }

    /** Maps to the numbers in its parameters, and fails on a negative one. */
    public static class Square implements MapProcessor {
        public ProcessResult process(TaskContext context) throws Exception {
            takeAMoment();
            if (isRootTask()) {
                map(List.of(context.getJobParams().split(",")), "square");
                return new ProcessResult(true, "0");
            }
            int number = Integer.parseInt((String) context.getSubTask());
            context.getWorkflowContext().appendData2WfContext("on " + tag, "yes");
            return new ProcessResult(number >= 0, String.valueOf(number * number));
        }
    }

    public static class SumOfSquares extends Square implements MapReduceProcessor {
        public ProcessResult reduce(TaskContext context, List<TaskResult> results) {
            takeAMoment();
            int sum = results.stream().mapToInt(result -> Integer.parseInt(result.getResult())).sum();
            String unit = context.getWorkflowContext().fetchWorkflowContext().get("unit");
            context.getWorkflowContext().appendData2WfContext("sum", sum);
            return new ProcessResult(true, sum + " " + unit);
        }
    }
}
