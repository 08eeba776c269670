package dev.firepit.egress.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.fuzz.FuzzTarget;
import dev.firepit.fuzz.SeededRandom;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;

/** Fuzzes the gateway's own stream parsers: {@link ProtocolDetector} and {@link GrpcMessages}. */
public final class ProtocolDetectorTarget implements FuzzTarget {
    @Override
    public Sample sample(SeededRandom random) {
        return switch (random.below(4)) {
            case 0 -> sampleOf("\026\003\001" + random.word() + "--", ProtocolDetector.Protocol.TLS);
            case 1 -> sampleOf("\r\nget /" + random.word() + " HTTP/1.1\r\n", ProtocolDetector.Protocol.HTTP_1);
            case 2 -> sampleOf("PRI * HTTP/2.0\r\n", ProtocolDetector.Protocol.HTTP_2);
            default -> {
                byte[] message = random.bytes(300);
                ByteBuffer framed = ByteBuffer.allocate(1 + Integer.BYTES + message.length);
                framed.put((byte) 0).putInt(message.length).put(message);
                yield new Sample(framed.array(), List.of(ProtocolDetector.Protocol.OTHER, true));
            }
        };
    }

    private static Sample sampleOf(String text, ProtocolDetector.Protocol protocol) {
        return new Sample(text.getBytes(ISO_8859_1), List.of(protocol, false));
    }

    @Override
    public List<?> read(InputStream in) throws IOException {
        byte[] bytes = in.readAllBytes();
        List<?> results = inPieces(bytes, Math.max(bytes.length, 1));
        // Otherwise a guest could influence the decision by how it splits its packets.
        assertThat(inPieces(bytes, 1 + bytes.length % 7)).isEqualTo(results);
        return results;
    }

    private static List<?> inPieces(byte[] bytes, int size) {
        var detector = new ProtocolDetector();
        var messages = new GrpcMessages();
        ProtocolDetector.Protocol protocol = ProtocolDetector.Protocol.UNSURE;
        boolean onBoundary = true;
        for (int at = 0; at < bytes.length; at += size) {
            byte[] piece = Arrays.copyOfRange(bytes, at, Math.min(bytes.length, at + size));
            protocol = protocol == ProtocolDetector.Protocol.UNSURE
                    ? detector.read(Unpooled.wrappedBuffer(piece))
                    : protocol;
            onBoundary = messages.advance(piece);
        }
        return List.of(protocol, onBoundary);
    }

    @Override
    public List<String> dictionary() {
        return List.of(" ", "\r\n", "HTTP/", "PRI * ", "\026\003", "\0\0\0\0\0");
    }
}
