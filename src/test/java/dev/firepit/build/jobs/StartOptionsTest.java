package dev.firepit.build.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.host.StoredJson;
import dev.firepit.build.dockerfile.Dockerfile;
import dev.firepit.build.oci.ImageConfig;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.sandbox.template.StartCommand;
import dev.firepit.sandbox.template.TemplateSpec;
import dev.firepit.vm.vmm.VmSize;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** Tests which start command a build ends up with. */
class StartOptionsTest {
    private static final StartCommand ONCE = new StartCommand("serve", null, 10, NetworkPolicy.NOTHING, true);

    private static StartCommand startup(@Nullable String start, @Nullable Boolean once, StartCommand inherited) {
        return new StartOptions(start, null, 10, once, null, null).applyTo(inherited, NetworkPolicy.NOTHING);
    }

    /** Builds these lines of a Dockerfile on a base, and stores and reads the result as a template's. */
    private static StartCommand build(StartCommand base, StartOptions options, String... lines) throws IOException {
        var service = new ServiceInstructions(base);
        Dockerfile.parse("FROM any\n" + String.join("\n", lines))
                .stages()
                .getFirst()
                .instructions()
                .forEach(line -> service.apply(line, List.of("/bin/sh", "-c"), text -> text.replace("$PORT", "81")));
        return StoredJson.MAPPER.readValue(
                StoredJson.bytes(options.applyTo(service.result(), BuildRequest.PUBLIC_INTERNET)), StartCommand.class);
    }

    private static StartCommand build(StartCommand base, String... lines) throws IOException {
        return build(base, new StartOptions(null, null, null, null, null, null), lines);
    }

    private static StartOptions defaultStart(boolean use) {
        return new StartOptions(null, null, null, null, use, null);
    }

    @Test
    void aCommandIsTheDefaultOnlyWithAPortOrAHealthCheck() throws IOException {
        assertThat(build(StartCommand.NONE, "CMD python3").isEmpty()).isTrue();
        assertThat(build(StartCommand.NONE, "EXPOSE 80").isEmpty()).isTrue();
        assertThat(build(StartCommand.NONE, "CMD a", "HEALTHCHECK CMD b", "HEALTHCHECK none")
                        .isEmpty())
                .isTrue();

        StartCommand exposed = build(StartCommand.NONE, "CMD serve $PORT", "EXPOSE $PORT 53/udp 90-91/TCP");
        assertThat(exposed.shownStart()).isEqualTo("/bin/sh -c 'serve $PORT'");
        assertThat(exposed.readyPorts()).containsExactly(81, 90, 91);
        assertThat(exposed.runsPerSandbox()).isTrue();

        StartCommand checked = build(exposed, "HEALTHCHECK --interval=2s CMD [\"check\", \"a b\"]");
        assertThat(checked.shownReady()).isEqualTo("check 'a b'");
        assertThat(checked.readyPorts()).isEmpty();
    }

    @Test
    void anEntrypointDropsOnlyTheBasesCmd() throws IOException {
        StartCommand base = build(StartCommand.NONE, "CMD [\"1\"]", "ENTRYPOINT [\"a\"]", "EXPOSE 80");
        assertThat(base.shownStart()).isEqualTo("a 1");
        assertThat(build(base, "CMD [\"2\"]").shownStart()).isEqualTo("a 2");
        assertThat(build(base, "ENTRYPOINT [\"b\"]").shownStart()).isEqualTo("b");
        assertThat(build(base, "ENTRYPOINT []", "CMD [\"c\"]").shownStart()).isEqualTo("c");
    }

    @Test
    void anOptOutOrAScriptIsInheritedUntilADockerfileNamesACommand() throws IOException {
        StartCommand off = build(StartCommand.NONE, defaultStart(false), "CMD [\"a\"]", "EXPOSE 80");
        assertThat(build(off).isEmpty()).isTrue();
        assertThat(build(off, defaultStart(true)).shownStart()).isEqualTo("a");
        assertThat(build(off, "CMD [\"b\"]").shownStart()).isEqualTo("b");

        StartCommand script =
                build(build(off, defaultStart(true)), new StartOptions("own", "up", null, true, null, null));
        assertThat(build(script, "EXPOSE 81").shownStart()).isEqualTo("own");
        assertThat(build(script, defaultStart(false), "CMD [\"b\"]").shownStart())
                .isEqualTo("own");
        assertThat(build(script, "CMD [\"b\"]"))
                .extracting(StartCommand::shownStart, StartCommand::shownReady, StartCommand::once)
                .containsExactly("b", null, false);
    }

    @Test
    void aDefaultThatFailedIsTriedAgainByTheNextBuild() throws IOException {
        StartCommand failed =
                build(StartCommand.NONE, "CMD [\"a\"]", "EXPOSE 80").withoutDefault("no password");
        assertThat(failed.isEmpty()).isTrue();
        assertThat(build(failed).shownStart()).isEqualTo("a");
    }

    @Test
    void anImagesConfigurationIsReadLikeADockerfile() throws IOException {
        StartCommand image = ServiceInstructions.ofImage(new ImageConfig(StoredJson.MAPPER.readTree("""
                {"config": {"Entrypoint": null, "Cmd": ["a", "b"], "ExposedPorts": {"80/tcp": {}},
                 "Healthcheck": {"Test": ["CMD-SHELL", "c || d"]}}}
                """)));
        assertThat(image.shownStart()).isEqualTo("a b");
        assertThat(image.shownReady()).isEqualTo("/bin/sh -c 'c || d'");
    }

    @Test
    void systemdIsInheritedAndTakesThePlaceOfAnImagesInit() throws IOException {
        var on = new StartOptions(null, null, null, null, null, true);
        StartCommand base = build(StartCommand.NONE, on, "CMD [\"/sbin/init\"]", "EXPOSE 22");
        assertThat(base.usesDefault()).isFalse();
        assertThat(base.runsPerSandbox()).isTrue();
        assertThat(build(base, "CMD [\"a\"]"))
                .extracting(StartCommand::systemd, StartCommand::shownStart)
                .containsExactly(true, "a");
        assertThat(build(base, "CMD [\"a\"]").withoutDefault("failed").systemd())
                .isTrue();
        assertThat(build(base, new StartOptions(null, null, null, null, false, false))
                        .isEmpty())
                .isTrue();
    }

    @Test
    void aSandboxKeepsTheStartCommandButNotTheBuildsNetwork() throws IOException {
        StartCommand built = build(StartCommand.NONE, "CMD [\"a\"]", "EXPOSE 80");
        String column = new TemplateSpec(CommandDefaults.OF_BASE, VmSize.DEFAULT, built, false, null).toSandboxColumn();

        assertThat(built.network()).isEqualTo(BuildRequest.PUBLIC_INTERNET);
        assertThat(StartCommand.ofSandboxColumn(column))
                .extracting(StartCommand::shownStart, StartCommand::network)
                .containsExactly("a", NetworkPolicy.NOTHING);
        assertThat(CommandDefaults.ofColumn(column)).isEqualTo(CommandDefaults.OF_BASE);
        assertThat(StartCommand.ofSandboxColumn("{\"user\":\"user\"}")).isEqualTo(StartCommand.NONE);
    }

    @Test
    void aCheckpointsStartCommandGetsOnlyTheHostsThatAreNamed() {
        var named = new NetworkPolicy(List.of("a.test"), List.of(), List.of(), List.of());
        Function<NetworkPolicy, NetworkPolicy> granted = network -> new BuildRequest(
                        new BuildSource.FromCheckpoint("id", true), defaultStart(false), network, List.of(), false)
                .startCommand(ONCE)
                .network();

        assertThat(granted.apply(BuildRequest.PUBLIC_INTERNET)).isEqualTo(NetworkPolicy.NOTHING);
        assertThat(granted.apply(named)).isEqualTo(named);
    }

    @Test
    void aBadPortOrCheckIsRefused() {
        assertThatThrownBy(() -> build(StartCommand.NONE, "EXPOSE 70000")).hasMessageContaining("is no port");
        assertThatThrownBy(() -> build(StartCommand.NONE, "HEALTHCHECK curl")).hasMessageContaining("HEALTHCHECK CMD");
    }

    @Test
    void aStoredStartCommandKeepsItsBytesAndSoItsFingerprint() {
        assertThat(StoredJson.MAPPER.valueToTree(ONCE).propertyStream().map(Map.Entry::getKey))
                .containsExactlyInAnyOrder("start", "timeoutSeconds", "network", "once", "empty");
    }

    @Test
    void startOnceIsInheritedOnlyWithTheStartCommandAndCanBeRefused() {
        assertThat(startup(null, null, ONCE).runsPerSandbox()).isFalse();
        assertThat(startup(null, false, ONCE).runsPerSandbox()).isTrue();
        assertThat(startup("own", null, ONCE).runsPerSandbox()).isTrue();
        assertThat(startup("own", true, StartCommand.NONE).runsPerSandbox()).isFalse();
    }

    @Test
    void startOnceNeedsAStartCommand() {
        assertThatThrownBy(() -> startup(null, true, StartCommand.NONE))
                .hasMessageContaining("there is no start command");
    }
}
