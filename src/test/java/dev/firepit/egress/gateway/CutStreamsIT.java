package dev.firepit.egress.gateway;

import static dev.firepit.lab.Deadlines.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabSandbox;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * A stream that ends early on one side of the gateway is an error on the other. The servers are in
 * {@code internet/cuts.py}.
 */
@ExtendWith(Lab.class)
@Tag("heavy")
class CutStreamsIT {
    private static final String CONNECT = """
            import socket, ssl, struct
            context = ssl.create_default_context(cafile='/usr/local/share/ca-certificates/firepit.crt')
            context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
            def connect(port, first, until=b'half'):
                link = socket.create_connection(('a.test', port))
                if port in (7001, 7443):
                    link = context.wrap_socket(link, server_hostname='a.test', suppress_ragged_eofs=False)
                link.sendall(first)
                heard = b''
                while until not in heard: heard += link.recv(999) or exit('closed')
                return link
            """;

    private static LabSandbox sandbox;

    @BeforeAll
    static void create(Internet internet) {
        byte[] value = "a-secret-value".getBytes(UTF_8);
        internet.server()
                .cli(value, "secret", "set", "cuts", "--host", "b.test")
                .succeeded();
        sandbox = internet.create(Map.of(
                "allow", List.of("a.test", "a.test:7000,7001", "b.test", "old.test"), "secrets", List.of("cuts")));
    }

    @AfterAll
    static void delete(Internet internet) {
        sandbox.close();
        internet.server().cli("secret", "rm", "cuts").succeeded();
    }

    @Test
    void aCutReplyIsAnErrorInHttp1() {
        // A secret is bound to b.test, so the gateway inflates its replies.
        assertThat(sandbox.sh("""
                for url in http://a.test:7080/{whole,length,chunks,reset,unsized} \\
                  https://a.test:7443/{whole,length,chunks,reset} http://b.test:7080/{gzip,deflate}; do
                  if curl --http1.1 -sfo /dev/null $url; then echo $url; fi
                done""").lines())
                .containsExactly("http://a.test:7080/whole", "http://a.test:7080/unsized", "https://a.test:7443/whole");
    }

    @Test
    void anHttpsReplyWithNoLengthEndsAsItsServerEndedIt() {
        assertThat(sandbox.run("python3", "-c", CONNECT + """
                import urllib.request
                for path in b'/notified', b'/large':
                    reply = bytearray()
                    try:
                        link = connect(7443, b'GET %s HTTP/1.1\\r\\nHost: a.test\\r\\n\\r\\n' % path, b'')
                        while data := link.recv(65536): reply += data
                        print('closed', len(reply.partition(b'\\r\\n\\r\\n')[2]))
                    except ssl.SSLError: print('no close_notify', len(reply.partition(b'\\r\\n\\r\\n')[2]))
                # This client doesn't ask for close_notify, and a secret is bound to this host.
                print(urllib.request.urlopen('https://b.test:7443/unsized').read().decode())""").lines())
                .containsExactly("closed 4", "no close_notify 2097152", "half");
    }

    /** Node.js takes a stream that is reset with CANCEL, or with no error, for a whole one. */
    @Test
    void aCutReplyIsAnErrorInHttp2() {
        assertThat(sandbox.run("node", "-e", """
                const get = (host, path) => new Promise(done => {
                  const session = require('http2').connect(`https://${host}:7443`)
                  let failed = false
                  session.request({ ':path': path }).on('error', () => failed = true).resume()
                    .on('response', head => failed ||= head[':status'] !== 200)
                    .on('close', () => { if (!failed) console.log(host + path); session.close(); done() })
                })
                async function main() {
                  for (const path of ['/whole', '/0', '/2', '/8', '/drop']) await get('a.test', path)
                  for (const path of ['/whole', '/length', '/chunks', '/reset', '/unsized']) await get('old.test', path)
                }
                main()""").lines()).containsExactly("a.test/whole", "old.test/whole");
    }

    @Test
    void aCutRequestIsAnErrorForItsServer(Internet internet) {
        internet.takeEvents();
        sandbox.run("python3", "-c", CONNECT + """
                post = b'POST /up HTTP/1.1\\r\\nHost: a.test\\r\\nTransfer-Encoding: chunked\\r\\n\\r\\n1\\r\\nx\\r\\n'
                connect(7080, post).close()
                frame = lambda kind, flags, stream, data: struct.pack('!IBI', len(data) << 8 | kind, flags, stream) + data
                link = connect(7080, b'PRI * HTTP/2.0\\r\\n\\r\\nSM\\r\\n\\r\\n' + frame(4, 0, 0, b'')
                               + frame(1, 4, 1, b'\\x83\\x86\\x84\\x01\\x06a.test') + frame(0, 0, 1, b'x'))
                link.sendall(frame(3, 0, 1, bytes(4)) + frame(6, 0, 0, b'answered'))
                while b'answered' not in link.recv(999): pass""");
        awaitEnds(internet, "reset", "code 2");
    }

    @Test
    void aStreamEndsOnOneSideAsItDidOnTheOther(Internet internet) {
        internet.takeEvents();
        assertThat(sandbox.run("python3", "-c", CONNECT + """
                for port in 7000, 7001:
                    for order in b'\\1close', b'\\1reset':
                        try:
                            link = connect(port, order, b'')
                            while link.recv(99): pass
                            print('closed')
                        except OSError: print('error')
                link = connect(7000, b'\\1wait')
                link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack('ii', 1, 0)); link.close()
                connect(7000, b'\\1wait').close()
                connect(7001, b'\\1wait').close()
                try: connect(7001, b'\\1wait').unwrap()
                except OSError: pass""").lines())
                .containsExactly("closed", "error", "error", "error");
        awaitEnds(internet, "reset", "closed", "no close_notify", "closed");
    }

    private static void awaitEnds(Internet internet, String... expected) {
        var ends = new ArrayList<String>();
        eventually().until(() -> {
            internet.takeEvents("end").forEach(end -> ends.add(end.path("how").asText()));
            return ends.size() >= expected.length;
        });
        assertThat(ends).containsExactlyInAnyOrder(expected);
    }
}
