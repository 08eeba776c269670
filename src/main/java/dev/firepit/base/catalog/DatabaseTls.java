package dev.firepit.base.catalog;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.SystemCaBundle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;

/**
 * The TLS parameters of a database's URL, with the defaults that the JDBC driver lacks.
 *
 * @param mode the driver's {@code sslmode}
 * @param authorities the file of CAs that Firepit chose, if the URL leaves that to it
 */
record DatabaseTls(String mode, Optional<Path> authorities) {
    private static final String VERIFY_FULL = "verify-full";
    private static final List<String> MODES =
            List.of("disable", "allow", "prefer", "require", "verify-ca", VERIFY_FULL);

    /** The value of {@code sslrootcert} with which PostgreSQL's own clients trust the machine's CAs. */
    private static final String SYSTEM = "system";

    /** Takes the URL's parameters. */
    static DatabaseTls of(Properties given) {
        String roots = given.getProperty("sslrootcert");
        String ssl = given.getProperty("ssl", "false");
        // Left to itself, the driver would ignore a CA that is named without a mode.
        boolean wantsVerification = roots != null || ssl.isEmpty() || Boolean.parseBoolean(ssl);
        String mode = given.getProperty("sslmode", wantsVerification ? VERIFY_FULL : "prefer")
                .toLowerCase(Locale.ROOT);
        if (!MODES.contains(mode)) {
            throw refuse("has an unknown sslmode; use verify-full, or another of " + String.join(", ", MODES));
        }
        if (SYSTEM.equals(roots) && !mode.equals(VERIFY_FULL)) {
            throw refuse("has sslrootcert=system, which needs sslmode=verify-full: anybody can get a certificate"
                    + " from a public CA");
        }
        boolean namesNoAuthority = roots == null
                && !given.containsKey("sslfactory")
                && !Files.exists(Path.of(System.getProperty("user.home"), ".postgresql", "root.crt"));
        boolean usesSystem = mode.equals(VERIFY_FULL) && (SYSTEM.equals(roots) || namesNoAuthority);
        return new DatabaseTls(mode, usesSystem ? SystemCaBundle.find() : Optional.empty());
    }

    private static FirepitException refuse(String problem) {
        return new FirepitException(BAD_SETTING, "FIREPIT_DATABASE_URL (firepit.database-url) " + problem);
    }

    /** The parameters that override the URL's own. */
    Map<String, String> parameters() {
        return authorities
                .map(file -> Map.of("sslmode", mode, "sslrootcert", file.toString()))
                .orElseGet(() -> Map.of("sslmode", mode));
    }

    boolean verifiesServer() {
        return mode.equals(VERIFY_FULL);
    }
}
