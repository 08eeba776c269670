package dev.firepit.egress.gateway;

import static dev.firepit.lab.Probe.tcp;
import static dev.firepit.lab.Probe.tls;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.EventReader;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.Probe;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Ordinary programs and protocols, with no proxy setting, through rules that name hosts. */
@ExtendWith(Lab.class)
@Tag("heavy")
class ProgramsIT {
    static final String WEB_SOCKET = """
            import socket, ssl
            context = ssl.create_default_context(cafile='/usr/local/share/ca-certificates/firepit.crt')
            link = context.wrap_socket(socket.create_connection(('a.test', 443)), server_hostname='a.test')
            link.sendall(b'GET /socket HTTP/1.1\\r\\nHost: a.test\\r\\nUpgrade: websocket\\r\\nConnection: Upgrade\\r\\n'
                         b'Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\\r\\nSec-WebSocket-Version: 13\\r\\n\\r\\n')
            reader = link.makefile('rb')
            assert b' 101 ' in reader.readline()
            while reader.readline().strip(): pass
            for message in b'one', b'two':
                link.sendall(bytes([0x81, 0x80 | len(message), 0, 0, 0, 0]) + message)
                text, flags = b'', 0
                while not flags & 0x80:
                    flags, length = reader.read(2)
                    text += reader.read(length)
                print(text.decode())
            """;

    private static LabSandbox sandbox;

    @BeforeAll
    static void create(Internet internet) {
        sandbox = internet.createAllowing("a.test", "a.test:22,5432,6380", "old.test", "*.zone.test", " Bücher.TEST. ");
    }

    @AfterAll
    static void delete() {
        sandbox.close();
    }

    @Test
    void curlSpeaksEachVersionOfHttp(Internet internet) {
        String replies = sandbox.sh("""
                set -e; each() { curl -sSf "$@"; }
                each https://a.test https://old.test https://x.zone.test:8443 http://bücher.test
                each --http1.1 https://a.test; each --http2-prior-knowledge http://a.test; each -0 http://a.test/reflect?split
                each -I http://a.test http://a.test; each -I https://a.test""");
        assertThat(replies).contains("hello from xn--bcher-kva.test", "hello from x.zone.test:8443");
        assertThat(internet.takeEvents("http"))
                .extracting(seen -> seen.path("version").asText())
                .containsExactly("2", "1.1", "2", "1.1", "1.1", "2", "1.1", "1.1", "1.1", "2");
    }

    @Test
    void pythonAndNodeTrustTheGateway() {
        assertThat(sandbox.run("python3", "-c", """
                import urllib.request
                from pip._vendor import requests
                print(urllib.request.urlopen('https://a.test').read().decode(), requests.get('https://old.test').text)""")).contains("hello from a.test", "hello from old.test");
        assertThat(sandbox.run("node", "-e", "fetch('https://a.test').then(reply => reply.text()).then(console.log)"))
                .contains("hello from a.test");
    }

    @Test
    void gitClones() {
        assertThat(sandbox.sh("git clone -q https://a.test/repo cloned && git -C cloned log --format=%s"))
                .isEqualTo("from the lab\n");
    }

    @Test
    void pipInstallsFromAnIndex() {
        assertThat(sandbox.sh("""
                set -e; mkdir -p wheel/tiny-1.dist-info; cd wheel; echo 'print("from pip")' >tiny.py
                printf 'Metadata-Version: 2.1\\nName: tiny\\nVersion: 1\\n' >tiny-1.dist-info/METADATA
                printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n' >tiny-1.dist-info/WHEEL; : >tiny-1.dist-info/RECORD
                python3 -m zipfile -c ../tiny-1-py3-none-any.whl *; cd ..
                curl -sSfo /dev/null -T tiny-1-py3-none-any.whl http://a.test/store/
                curl -sSfo /dev/null -X PUT -d '<a href="/store/tiny-1-py3-none-any.whl">tiny</a>' http://a.test/store/simple/tiny/
                pip install -q --index-url https://a.test/store/simple tiny; python3 -c 'import tiny'""")).isEqualTo("from pip\n");
    }

    @Test
    @Tag("long")
    void npmInstallsFromARegistry() {
        assertThat(sandbox.sh("""
                set -e; mkdir -p package app; echo '{"name":"tiny","version":"1.0.0"}' >package/package.json
                echo 'console.log("from npm")' >package/index.js; tar czf tiny.tgz package
                curl -sSfo /dev/null -T tiny.tgz http://a.test/store/
                curl -sSfo /dev/null -X PUT http://a.test/store/tiny -d '{"name":"tiny","dist-tags":{"latest":"1.0.0"},
                  "versions":{"1.0.0":{"name":"tiny","version":"1.0.0","dist":{"tarball":"https://a.test/store/tiny.tgz"}}}}'
                cd app; npm install --silent --no-audit --no-update-notifier --registry https://a.test/store/ tiny
                cat node_modules/tiny/index.js""")).contains("from npm");
    }

    @Test
    void aptInstallsOverHttpAndHttps() {
        assertThat(sandbox.sh("""
                set -e; mkdir -p deb/DEBIAN deb/opt; echo 'from apt' >deb/opt/tiny
                printf 'Package: tiny\\nVersion: 1\\nArchitecture: all\\nMaintainer: lab\\nDescription: tiny\\n' >deb/DEBIAN/control
                dpkg-deb -Znone -b deb tiny.deb >/dev/null
                { cat deb/DEBIAN/control; echo "Filename: tiny.deb"; echo "Size: $(wc -c <tiny.deb)"
                  echo "SHA256: $(sha256sum <tiny.deb | cut -c-64)"; } >Packages
                curl -sSf -T '{tiny.deb,Packages}' http://a.test/store/apt/ >/dev/null
                printf 'deb [trusted=yes] %s/store/apt ./\\n' https://a.test http://old.test >tiny.list
                only="-qq -o Dir::Etc::SourceList=$PWD/tiny.list -o Dir::Etc::SourceParts=/nonexistent"
                sudo apt-get $only update --error-on=any; sudo apt-get $only install tiny >/dev/null; cat /opt/tiny""")).isEqualTo("from apt\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {"https://a.test", "https://old.test", "--http1.1 https://a.test", "http://a.test"})
    void largeBodiesPassIntactBothWays(String site) {
        List<String> lines = sandbox.sh("""
                set -o pipefail; head -c 3M /dev/urandom >/tmp/up; sha256sum </tmp/up | cut -c-64
                curl -sSf -T /tmp/up %1$s/digest; echo; curl -sSf -T - %1$s/digest </tmp/up; echo
                curl -sSf %1$s/zeros?mib=12 | wc -c""".formatted(site)).lines().toList();
        assertThat(lines).containsExactly(lines.getFirst(), lines.getFirst(), lines.getFirst(), "" + (12 << 20));
    }

    @ParameterizedTest
    @ValueSource(strings = {"https://a.test", "https://old.test", "--http1.1 https://a.test"})
    void anEventArrivesBeforeTheNextIsSent(String site) {
        try (var events = EventReader.exec(sandbox, Map.of("shell", "curl -sSN " + site + "/events"))) {
            events.untilPrinted("stdout", "data: first\n\n");
            assertThat(events.text("stdout")).doesNotContain("second");
            sandbox.run("curl", "-s", "http://a.test/release");
            assertThat(events.until("exit").path("exitCode").asInt()).isZero();
            assertThat(events.text("stdout")).endsWith("data: second\n\n");
        }
    }

    @Test
    void aReplyThatIsCutShortNeverLooksComplete() {
        assertThat(
                        sandbox.sh(
                                "for site in https://old.test http://a.test; do curl -so /dev/null \"$site/zeros?mib=2&cut\" || echo cut; done"))
                .isEqualTo("cut\ncut\n");
    }

    @Test
    void aWebSocketCarriesMessagesBothWays() {
        assertThat(sandbox.run("python3", "-c", WEB_SOCKET).lines())
                .containsExactly("[\"one\", null]", "[\"two\", null]");
    }

    @Test
    void otherStreamsWorkWhicheverSideSpeaksFirst() {
        assertThat(Probe.all(
                        sandbox,
                        tcp("a.test", 22).send(0.5, "SSH-2.0-guest\r\n").with("finish", true),
                        tcp("a.test", 5432).send("\0\0\0\10\4\322\26\57").with("finish", true),
                        tcp("a.test", 5432).send("no newline").with("until", "newline"),
                        tcp("a.test", 5432).send(0.5, "\1late").with("finish", true),
                        tls("a.test", 6380, "a.test")
                                .send("*1\r\n$4\r\nPING\r\n")
                                .with("until", "PING\r\n")))
                .containsExactly(
                        "SSH-2.0-lab\r\nSSH-2.0-guest\r\n|end",
                        "\0\0\0\10\4\322\26\57|end",
                        "no newline",
                        "\1late|end",
                        "*1\r\n$4\r\nPING\r\n");
    }

    @Test
    void aServerThatIsDownIsExplained() {
        assertThat(tcp("a.test", 81).get("a.test", "/").from(sandbox))
                .startsWith("HTTP/1.1 502")
                .contains("couldn't connect to a.test:81: Connection refused");
    }

    @Test
    void aReplyMayEndByClosingAndAClientMayFinishSendingFirst() {
        assertThat(sandbox.sh("curl -sS https://old.test/unsized --next -sS --http1.1 https://old.test/unsized"))
                .isEqualTo("hello from old.test\n".repeat(2));
        assertThat(tcp("a.test", 80).get("a.test", "/").with("finish", true).from(sandbox))
                .endsWith("hello from a.test\n");
    }
}
