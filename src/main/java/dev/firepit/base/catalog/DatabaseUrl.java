package dev.firepit.base.catalog;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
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
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;

/** The address and credentials of a fleet's PostgreSQL. It is not a record, so that its password is never printed. */
public final class DatabaseUrl {
    private static final Pattern URL_PATTERN = Pattern.compile(
            "postgres(?:ql)?://(?:([^:@/]*)(?::([^/]*))?@)?(\\[[0-9a-fA-F:.]+]|[\\w.-]+)(?::(\\d{1,4}|[1-5]\\d{4}|6[0-4]\\d{3}))?/([^/?]+)(?:\\?(.*))?");

    /**
     * What every new connection runs first. These timeouts free the locks of a host that is disconnected during a
     * write. They aren't start-up options, because PgBouncer refuses those; a value in the URL's options still wins.
     */
    public static final String SESSION_SETUP = "SELECT set_config(name, wanted, false) FROM pg_settings JOIN (VALUES"
            + " ('idle_in_transaction_session_timeout', '10s'), ('lock_timeout', '20s')) AS timeouts (name, wanted)"
            + " USING (name) WHERE source <> 'client'";

    /** Timeouts, so that no call waits forever. */
    private static final String DEFAULT_PARAMETERS =
            "connectTimeout=5&socketTimeout=30&tcpKeepAlive=true&ApplicationName=firepit&logServerErrorDetail=false";

    private final String host;
    private final int port;
    private final String database;
    private final String parameters;
    private final DatabaseTls tls;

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
        tls = DatabaseTls.of(parseParameters(parts.group(6)));
        tls.parameters()
                .forEach((name, value) ->
                        query.append('&').append(name).append('=').append(encode(value)));
        parameters = query.toString();
    }

    private static Properties parseParameters(@Nullable String query) {
        var parsed = new Properties();
        for (String parameter : requireNonNullElse(query, "").split("&", -1)) {
            String[] parts = parameter.split("=", 2);
            parsed.setProperty(parts[0], parts.length == 2 ? URLDecoder.decode(parts[1], UTF_8) : "");
        }
        return parsed;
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

    /** Whether the connection crosses a network on which another server could pose as PostgreSQL. */
    public boolean isUnverified() {
        return !tls.verifiesServer() && !host.matches("localhost|127\\.[\\d.]+|\\[::1]");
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
        Connection connection = requireNonNull(new Driver().connect(url, new Properties()));
        try (var statement = connection.createStatement()) {
            statement.execute(SESSION_SETUP);
            return connection;
        } catch (SQLException e) {
            try (connection) {
                throw e;
            }
        }
    }

    @Override
    public String toString() {
        return host + ":" + port + "/" + database;
    }
}
