package dev.firepit.lab;

import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.extension.AfterTestExecutionCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * A JUnit extension that gives tests the suite's shared {@link LabServer}, its {@link LabClient} and a shared
 * {@link LabSandbox}, as constructor or method parameters. Each is created on first use and closed after the last test,
 * when a leak fails the run.
 *
 * <p>A test that would change the sandbox for others creates its own. One that would stop or damage the server takes
 * the {@link SpareServer}. One that needs hosts to connect to takes the {@link Internet}, whose recorded events are
 * cleared first.
 */
public final class Lab implements ParameterResolver, AfterTestExecutionCallback {
    private static final Namespace NAMESPACE = Namespace.create(Lab.class);
    private static final Set<Class<?>> SHARED =
            Set.of(LabServer.class, LabClient.class, LabSandbox.class, SpareServer.class, Internet.class);
    private static final Map<String, String> WITH_SPARES = Map.of("FIREPIT_FIRECRACKER_SPARES", "2");

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        return SHARED.contains(parameter.getParameter().getType());
    }

    @Override
    public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
        var store = context.getRoot().getStore(NAMESPACE);
        Class<?> type = parameter.getParameter().getType();
        if (type == SpareServer.class) {
            SpareServer spare = store.computeIfAbsent(SpareServer.class, _ -> SpareServer.start(), SpareServer.class);
            spare.server().startIfDown();
            return spare;
        }
        if (type == Internet.class) {
            Internet internet = store.computeIfAbsent(Internet.class, _ -> new Internet(), Internet.class);
            internet.server().startIfDown();
            internet.takeEvents();
            return internet;
        }
        LabServer server = DrainedFrontFleet.isEnabled()
                ? store.computeIfAbsent(
                                DrainedFrontFleet.class, _ -> DrainedFrontFleet.start(), DrainedFrontFleet.class)
                        .owner()
                : store.computeIfAbsent(LabServer.class, _ -> LabServer.start(WITH_SPARES), LabServer.class);
        if (type == LabSandbox.class) {
            return store.computeIfAbsent(LabSandbox.class, _ -> server.api().create(), LabSandbox.class);
        }
        return type == LabClient.class ? server.api() : server;
    }

    @Override
    public void afterTestExecution(ExtensionContext context) {
        if (context.getExecutionException().isPresent()) {
            LabServer.openServers().forEach(server -> System.err.println(server.logTail()));
        }
    }
}
