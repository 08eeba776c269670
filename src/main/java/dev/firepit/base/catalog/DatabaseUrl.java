package dev.firepit.base.catalog;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
import static dev.firepit.base.error.ErrorCode.CATALOG_UNAVAILABLE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.settings.Settings;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.postgresql.Driver;

/** The address and credentials of a fleet's PostgreSQL. It is not a record, so that its password is never printed. */
public final class DatabaseUrl {
    private static final Pattern URL_PATTERN = Pattern.compile(
            "postgres(?:ql)?://(?:([^:@/]*)(?::([^/]*))?@)?(\\[[0-9a-fA-F:.]+]|[\\w.-]+)(?::(\\d{1,4}|[1-5]\\d{4}|6[0-4]\\d{3}))?/([^/?]+)(?:\\?(.*))?");

    /**
     * Timeouts, so that a host that is disconnected during a write doesn't keep its locks, and no call waits forever.
     */
    private static final String DEFAULT_PARAMETERS =
            "connectTimeout=5&socketTimeout=30&tcpKeepAlive=true&ApplicationName=firepit"
                    + "&logServerErrorDetail=false&options="
                    + encode("-c idle_in_transaction_session_timeout=10s -c lock_timeout=20s");

    private final String host;
    private final int port;
    private final String database;
    private final String parameters;

    private DatabaseUrl(Matcher parts) {
        host = parts.group(3);
        port = Integer.parseInt(requireNonNullElse(parts.group(4), "5432"));
        database = recode(parts.group(5));
        var query = new StringBuilder(DEFAULT_PARAMETERS);
        Optional.ofNullable(parts.group(1))
                .ifPresent(user -> query.append("&user=").append(recode(user)));
        Optional.ofNullable(parts.group(2))
                .ifPresent(password -> query.append("&password=").append(recode(password)));
        Optional.ofNullable(parts.group(6)).ifPresent(more -> query.append('&').append(more.replace("$", "%24")));
        parameters = query.toString();
    }

    /** Parses the setting. The result is empty for a single host, which has no PostgreSQL. */
    public static Optional<DatabaseUrl> of(Settings settings) {
        return settings.server().databaseUrl().map(text -> {
            Matcher parts = URL_PATTERN.matcher(text);
            if (!parts.matches() || text.matches(".*%(?!\\p{XDigit}{2}).*")) {
                throw new FirepitException(
                        BAD_SETTING,
                        "FIREPIT_DATABASE_URL (firepit.database-url) is malformed;"
                                + " write postgresql://USER:PASSWORD@HOST:PORT/DATABASE,"
                                + " and percent-encode the password");
            }
            return new DatabaseUrl(parts);
        });
    }

    /** Encodes a part of the URL for the JDBC driver, which reads a plus sign as a space although a URL does not. */
    private static String recode(String part) {
        return encode(URLDecoder.decode(part.replace("+", "%2B"), UTF_8));
    }

    private static String encode(String text) {
        return URLEncoder.encode(text, UTF_8);
    }

    public InetSocketAddress address() {
        return new InetSocketAddress(host, port);
    }

    /** Returns the JDBC URL, which includes the password. */
    public String jdbcUrl() {
        return "jdbc:postgresql://" + this + "?" + parameters;
    }

    /** Opens a new connection outside the pool, so it never waits for other work. */
    Connection connect() throws SQLException {
        return connect(jdbcUrl());
    }

    Connection connect(Duration timeout) throws SQLException {
        return connect(jdbcUrl() + "&socketTimeout=" + timeout.toSeconds());
    }

    private static Connection connect(String url) throws SQLException {
        return requireNonNull(new Driver().connect(url, new Properties()));
    }

    /**
     * Checks that PostgreSQL can be used, and reports a problem in one sentence where Flyway would print a page. During
     * an outage it retries until the timeout.
     */
    public void requireReachable(Duration timeout) {
        long deadline = System.nanoTime() + timeout.toNanos();
        while (true) {
            try {
                requireReachable();
                return;
            } catch (FirepitException e) {
                if (e.code() != CATALOG_UNAVAILABLE || System.nanoTime() - deadline >= 0) {
                    throw e;
                }
                LockSupport.parkNanos(Duration.ofSeconds(1).toNanos());
            }
        }
    }

    private void requireReachable() {
        try (var connection = connect(Duration.ofSeconds(10))) {
            int version = connection.getMetaData().getDatabaseMajorVersion();
            if (version < 14) {
                throw new FirepitException(
                        BAD_SETTING, "PostgreSQL at %s is version %d; use 14 or later".formatted(this, version));
            }
        } catch (SQLException e) {
            throw Postgres.failure(this, e);
        }
    }

    @Override
    public String toString() {
        return host + ":" + port + "/" + database;
    }
}
