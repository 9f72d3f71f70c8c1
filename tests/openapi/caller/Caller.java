import com.alibaba.fastjson.JSON;
import com.alibaba.fastjson.JSONArray;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import tech.powerjob.client.PowerJobClient;

/** A service that calls PowerJobClient. It reads a line such as ["runJob", 7], and prints what the client returns. */
public class Caller {
    static PowerJobClient client;

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        for (String line; (line = in.readLine()) != null; ) {
            try {
                out.println(JSON.toJSONString(call(JSON.parseArray(line))));
            } catch (InvocationTargetException | RuntimeException error) {
                Throwable cause = error instanceof InvocationTargetException ? error.getCause() : error;
                out.println(JSON.toJSONString(Map.of("thrown", cause.toString())));
            }
        }
        Runtime.getRuntime().halt(0);
    }

    static Object call(JSONArray line) throws ReflectiveOperationException {
        String name = (String) line.remove(0);
        if (name.equals("logIn")) {
            List<String> addresses = line.getJSONArray(0).toJavaList(String.class);
            client = logIn(addresses, line.getString(1), line.getString(2));
            return Map.of("success", true);
        }
        Method[] methods = PowerJobClient.class.getDeclaredMethods();
        if (name.equals("methods")) {
            Object[] names = Arrays.stream(methods).filter(each -> each.getModifiers() == 1).map(Method::getName).toArray();
            return Map.of("success", true, "data", names);
        }
        for (Method method : methods) {
            if (method.getName().equals(name) && method.getParameterCount() == line.size() && fits(method, line)) {
                Object[] arguments = new Object[line.size()];
                Arrays.setAll(
                        arguments,
                        at -> JSON.parseObject(JSON.toJSONString(line.get(at)), method.getGenericParameterTypes()[at]));
                return method.invoke(client, arguments);
            }
        }
        throw new IllegalArgumentException("this client has no " + name);
    }

    /** Where the client can be told to, it waits longer than a busy machine takes to answer. */
    static PowerJobClient logIn(List<String> addresses, String app, String password) throws ReflectiveOperationException {
        try {
            Class<?> kind = Class.forName("tech.powerjob.client.ClientConfig");
            Map<String, Object> config = Map.of(
                    "addressList", addresses, "appName", app, "password", password, "connectionTimeout", 60, "readTimeout", 60);
            return PowerJobClient.class.getConstructor(kind).newInstance(JSON.parseObject(JSON.toJSONString(config), kind));
        } catch (ClassNotFoundException before51) {
            return new PowerJobClient(addresses, app, password);
        }
    }

    /** Tells runJob(Long) from runJob(RunJobRequest). */
    static boolean fits(Method method, JSONArray line) {
        return line.isEmpty() || (method.getParameterTypes()[0] == Long.class) == (line.get(0) instanceof Number);
    }
}
