package dev.firepit.app.cli;

import dev.firepit.http.api.network.NetworkDocument;
import dev.firepit.http.api.sandbox.CheckpointDocument;
import dev.firepit.http.api.sandbox.SandboxDocument;
import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Documents such as a server sends, for the tests of what commands print. */
public final class SampleDocuments {
    public static final Instant CREATED_AT = Instant.parse("2030-01-01T00:00:00Z");

    private SampleDocuments() {}

    public static SandboxDocument sandbox(String id, @Nullable String checkpoint, Map<String, String> labels) {
        var network = new NetworkDocument(null, null, null, null, null, null);
        return new SandboxDocument(
                id,
                null,
                "running",
                "host",
                null,
                "base",
                1,
                512,
                4096,
                labels,
                null,
                network,
                null,
                id,
                checkpoint,
                null,
                CREATED_AT,
                null,
                null,
                null,
                null);
    }

    public static CheckpointDocument checkpoint(
            String id, @Nullable String parent, @Nullable String name, long ownBytes) {
        return new CheckpointDocument(
                id,
                "sandbox",
                "lineage",
                parent,
                "full",
                "request",
                true,
                "local",
                name,
                Map.of(),
                "base",
                1,
                512,
                4096,
                CREATED_AT,
                ownBytes);
    }
}
