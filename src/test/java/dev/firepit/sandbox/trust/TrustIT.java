package dev.firepit.sandbox.trust;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.firepit.egress.secret.Certificates;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabBuild;
import dev.firepit.lab.LabImage;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabTar;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URI;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Programs in a guest trust the gateway's CA and the operator's, with no step by the user. */
@ExtendWith(Lab.class)
@Tag("heavy")
class TrustIT {
    private final Internet internet;

    TrustIT(Internet internet) {
        this.internet = internet;
    }

    /** The program that the guest's Java runs. */
    static final class Fetch {
        private Fetch() {}

        public static void main(String[] arguments) throws IOException {
            URI.create(arguments[0]).toURL().openStream().close();
        }
    }

    @Test
    void aServerOfTheOperatorsCaIsTrustedWhenItsTlsIsPassedThrough() {
        try (var sandbox = internet.createAllowing("*")) {
            assertThat(sandbox.run("curl", "-sS", "-w", "%{certs}", "https://a.test"))
                    .contains("hello from a.test", "lab ca")
                    .doesNotContain("Firepit");
        }
    }

    /** sshd starts a session with an empty environment, and then runs PAM and a login shell, as su does. */
    @Test
    void uvTrustsTheGatewayInALoginThatInheritsNothing() {
        try (var sandbox = internet.createAllowing("a.test")) {
            assertReaches(sandbox, "uv", """
                    echo tiny | env -i HOME=$HOME PATH=$PATH bash -lc \\
                        'uv pip compile --python-version 3.13 --no-build --index-url https://a.test/uv -'""");
            String variable = "printenv SSL_CERT_FILE";
            assertThat(sandbox.sh("sudo %1$s; sudo env -i /usr/bin/su -c '%1$s' user".formatted(variable)))
                    .isEqualTo((PemBundles.BUNDLE + "\n").repeat(2));
        }
    }

    @Test
    void anImagesJdkGetsTheCasInItsOwnStoreAndNoVariable() throws IOException, GeneralSecurityException {
        X509Certificate own = Certificates.authority(Certificates.newKeys());
        KeyStore before = KeyStore.getInstance("JKS");
        before.load(null, null);
        before.setCertificateEntry("own", own);
        var bytes = new ByteArrayOutputStream();
        before.store(bytes, "changeit".toCharArray());
        LabImage image = new LabImage("amd64", Map.of("Env", List.of("JAVA_HOME=/opt/jdk")))
                .layer(LabTar.busybox().file("opt/jdk/lib/security/cacerts", 0644, bytes.toByteArray()), "gzip");
        var api = internet.server().api();
        String archive = LabBuild.upload(api, image.ociArchive().bytes());

        try (var sandbox = LabBuild.start(api, Map.of("template", "jdk", "archive", archive, "memoryMib", 192))
                .create()) {
            KeyStore after = KeyStore.getInstance("JKS");
            after.load(
                    new ByteArrayInputStream(sandbox.download("/opt/jdk/lib/security/cacerts")),
                    "changeit".toCharArray());
            assertThat(Collections.list(after.aliases()))
                    .map(after::getCertificate)
                    .containsExactlyInAnyOrder(
                            own,
                            Certificates.readFile(internet.authority()).getFirst(),
                            Certificates.read(internet.server()
                                            .cli("ca")
                                            .succeeded()
                                            .stdoutBytes())
                                    .getFirst());
            assertThat(sandbox.sh("env")).contains("DENO_CERT").doesNotContain("JAVA_TOOL_OPTIONS");
        } finally {
            api.delete("/templates/jdk");
        }
    }

    @Tag("long")
    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            java  | bin/java -XX:TieredStopAtLevel=1 'dev.firepit.sandbox.trust.TrustIT$Fetch' $URL
            deno  | ./deno eval "await fetch('$URL')"
            bun   | ./bun --eval "await fetch('$URL')"
            cargo | ./cargo search --index sparse+$URL/ tiny
            conda | env -u SSL_CERT_FILE bin/python -m conda --no-plugins search --override-channels -c $URL tiny
            """)
    void aProgramThatIsInstalledLaterTrustsTheGateway(String name, String command) throws IOException {
        try (var sandbox = sandboxWith(name);
                var program = Fetch.class.getResourceAsStream("TrustIT$Fetch.class")) {
            sandbox.upload("/tmp/programs/dev/firepit/sandbox/trust/TrustIT$Fetch.class", program.readAllBytes());

            assertReaches(sandbox, name, "cd /tmp/programs; " + command);
        }
    }

    /** The browser has no NSS database here, so it depends on the policy, which the headless shell doesn't read. */
    @Tag("long")
    @Test
    void chromiumAndItsHeadlessShellTrustTheGateway() {
        try (var sandbox = sandboxWith("chromium")) {
            String options = " --headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom $URL"
                    + " --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE a.test'";
            String setup = """
                    cd /tmp/programs; echo "<fontconfig><dir>$PWD</dir></fontconfig>" >fonts.conf
                    export LD_LIBRARY_PATH=$PWD FONTCONFIG_FILE=$PWD/fonts.conf
                    """;

            assertReaches(sandbox, "shell", setup + "./chromium-headless-shell" + options);
            assertReaches(sandbox, "browser", setup + "HOME=$(mktemp -d) ./chromium" + options);
        }
    }

    private LabSandbox sandboxWith(String program) {
        String programs = System.getenv("FIREPIT_TEST_GUEST_PROGRAMS");
        assumeTrue(programs != null, "scripts/test collects the programs");
        LabSandbox sandbox = internet.server()
                .api()
                .create(Map.of("memoryMib", 1536, "network", Map.of("allow", List.of("a.test"))));
        ProcessBuilder copy =
                internet.server().command("cp", programs + "/" + program, sandbox.id() + ":/tmp/programs");
        CommandResult.of(copy, new byte[0], Deadlines.BOOT).succeeded();
        return sandbox;
    }

    /** The gateway forwards a request only after the program has accepted its certificate. */
    private void assertReaches(LabSandbox sandbox, String path, String script) {
        internet.takeEvents();
        String logged = "export URL=https://a.test/%s; exec &>/tmp/log; %s".formatted(path, script);
        String process = "/processes/" + sandbox.start("bash", "-c", "exec </dev/null; " + logged);
        var requests = new ArrayList<String>();
        Predicate<String> wanted = request -> request.contains("a.test/" + path);
        // An emulated browser can take minutes more to exit.
        Deadlines.eventually()
                .atMost(Deadlines.BOOT)
                .pollInterval(Duration.ofSeconds(1))
                .until(() -> {
                    boolean exited = sandbox.api()
                            .get(sandbox.path(process))
                            .expect(200)
                            .json()
                            .has("exitCode");
                    requests.addAll(internet.takeRequests());
                    return exited || requests.stream().anyMatch(wanted);
                });
        assertThat(requests)
                .as(() -> new String(sandbox.download("/tmp/log"), UTF_8))
                .anyMatch(wanted);
    }
}
