package dev.firepit.sandbox.template;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.firepit.base.host.StoredJson;
import dev.firepit.egress.policy.NetworkPolicy;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What runs in a template's VM before a sandbox gets it.
 *
 * @param start the shell script that is left running
 * @param ready the shell script that is repeated until it succeeds
 * @param network what both may reach meanwhile
 * @param once whether they run before the template is captured, so that its sandboxes share the process's memory
 * @param image the source of a default for each of the two scripts that is absent
 * @param systemd whether the guest boots with systemd before the scripts run
 */
@RegisterForReflection
public record StartCommand(
        @Nullable String start,
        @Nullable String ready,
        int timeoutSeconds,
        NetworkPolicy network,
        // Left out when false, so that stored templates with no start command keep their fingerprints.
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean once,
        @Nullable ImageService image,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean systemd) {
    public static final int DEFAULT_TIMEOUT_SECONDS = 300;
    public static final StartCommand NONE =
            new StartCommand(null, null, DEFAULT_TIMEOUT_SECONDS, NetworkPolicy.NOTHING, false);

    public StartCommand(
            @Nullable String start, @Nullable String ready, int timeoutSeconds, NetworkPolicy network, boolean once) {
        this(start, ready, timeoutSeconds, network, once, null, false);
    }

    /** The part of a sandbox's column {@code defaults} that {@link TemplateSpec#toSandboxColumn} adds. */
    @RegisterForReflection
    record Column(@Nullable StartCommand startup) {}

    /** What a sandbox starts after a boot from its disk. One that an earlier version created has nothing. */
    public static StartCommand ofSandboxColumn(String json) {
        return requireNonNullElse(StoredJson.ofColumn(json, Column.class).startup(), NONE);
    }

    StartCommand withoutNetwork() {
        return new StartCommand(start, ready, timeoutSeconds, NetworkPolicy.NOTHING, once, image, systemd);
    }

    public StartCommand withSystemd(boolean boots) {
        return new StartCommand(start, ready, timeoutSeconds, network, once, image, boots);
    }

    public boolean isEmpty() {
        return !startsProcesses() && ready == null;
    }

    public boolean startsProcesses() {
        return start != null || usesDefault() || systemd;
    }

    /** Whether the command is the image's ENTRYPOINT and CMD. */
    public boolean usesDefault() {
        return start == null && service().runs() && !(systemd && service().startsInit());
    }

    /** A readiness check alone leaves no process to share, so it runs before the capture. */
    public boolean runsPerSandbox() {
        return startsProcesses() && !once;
    }

    public ImageService service() {
        return requireNonNullElse(image, ImageService.NONE);
    }

    public StartCommand withService(ImageService service) {
        boolean saysNothing = service.withOff(false).equals(ImageService.NONE);
        return new StartCommand(start, ready, timeoutSeconds, network, once, saysNothing ? null : service, systemd);
    }

    /** What is left once the default start has failed. A ready check goes too, since it was waiting for that. */
    public StartCommand withoutDefault(String failure) {
        return systemd
                ? new StartCommand(
                        null, null, timeoutSeconds, network, once, service().withFailure(failure), true)
                : NONE.withService(service().withFailure(failure));
    }

    /** The command that runs, for display. */
    public @Nullable String shownStart() {
        return usesDefault() ? ImageService.show(service().argv()) : start;
    }

    /** The check that runs, for display. */
    public @Nullable String shownReady() {
        return ready == null && usesDefault() && !service().healthCheck().isEmpty()
                ? ImageService.show(service().healthCheck())
                : ready;
    }

    /** The ports of which one must accept a connection, if no command checks that it is ready. */
    public List<Integer> readyPorts() {
        return usesDefault() && shownReady() == null ? service().tcpPorts() : List.of();
    }
}
