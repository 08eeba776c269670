package dev.firepit.http.e2b.envd;

import dev.firepit.fuzz.FuzzTarget;
import dev.firepit.fuzz.SeededRandom;
import dev.firepit.http.e2b.E2bFields;
import dev.firepit.http.e2b.E2bJson;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.net.URLEncoder;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A client's stream of Connect frames, with fields of each type read out of them. */
public final class ConnectTarget implements FuzzTarget.Framed {
    @Override
    public Sample sample(SeededRandom random) {
        var frames = new ByteArrayOutputStream();
        List<?> messages = random.listOf(1, 3, () -> {
            String path = random.text();
            int pid = (int) random.bits(31);
            List<String> args = random.listOf(0, 2, random::text);
            Map<String, String> envs = Map.of(random.word(), random.text());
            frames.writeBytes(ConnectCall.frame(
                    (byte) 0,
                    E2bJson.tree(Map.of(
                            "path", URLEncoder.encode(path, StandardCharsets.UTF_8),
                            "pid", pid,
                            "process", Map.of("args", args, "envs", envs)))));
            return List.of(path, pid, args, envs);
        });
        return new Sample(frames.toByteArray(), messages);
    }

    @Override
    public List<?> read(InputStream in) {
        var messages = new ArrayList<List<?>>();
        for (var frame = ConnectCall.readFrame(in); frame.isPresent(); frame = ConnectCall.readFrame(in)) {
            E2bFields message = frame.get();
            E2bFields process = message.object("process");
            messages.add(List.of(
                    E2bJson.decode("path", message.text("path").orElse("")),
                    message.number("pid").orElse(0),
                    process.texts("args"),
                    process.map("envs")));
            message.refuseUnreadFields();
        }
        return messages;
    }

    /** The protocol has no end mark for a request. */
    @Override
    public boolean mayEndAt(byte[] whole, int length) {
        int boundary = 0;
        while (boundary < length) {
            boundary += 1 + Integer.BYTES + ByteBuffer.wrap(whole).getInt(boundary + 1);
        }
        return boundary == length;
    }

    @Override
    public List<String> dictionary() {
        return List.of("\0\0\0\0\0", "\0\0\0\0\2{}", "[", "{\"a\":", "null", "%", "%zz", "1e999999999", "\\ud800");
    }
}
