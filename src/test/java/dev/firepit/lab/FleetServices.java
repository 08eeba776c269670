package dev.firepit.lab;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** What the hosts of a fleet share: PostgreSQL, a bucket and the master key. */
public record FleetServices(LabPostgres postgres, LabS3 s3, Path masterKey) implements AutoCloseable {
    private static final String OPERATOR_KEY = "e2b_" + "f1ee7".repeat(8);

    public static FleetServices start(String address) {
        var s3 = CompletableFuture.supplyAsync(() -> LabS3.start(address), Thread::startVirtualThread);
        return new FleetServices(LabPostgres.start(address), s3.join(), newMasterKey());
    }

    /** The caller deletes the file. */
    public static Path newMasterKey() {
        byte[] key = new byte[32];
        new SecureRandom().nextBytes(key);
        try {
            return Files.write(
                    Files.createTempFile("firepit-master", ".key"),
                    Base64.getEncoder().encode(key));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The variables that make a server a host of this fleet. */
    public Map<String, String> env(String name) {
        var env = new HashMap<>(s3.env());
        env.put("FIREPIT_DATABASE_URL", postgres.url());
        env.put("FIREPIT_MASTER_KEY_FILE", masterKey.toString());
        env.put("FIREPIT_API_KEY", OPERATOR_KEY);
        env.put("FIREPIT_FLEET_NAME", name);
        return env;
    }

    @Override
    public void close() {
        try (postgres;
                s3) {
            CommandResult.of("rm", masterKey.toString()).succeeded();
        }
    }
}
