package dev.firepit.base.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.host.SystemCaBundle;
import dev.firepit.lab.LabCatalog;
import java.util.Properties;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.Driver;

/** Tests what the driver makes of a URL's TLS parameters. */
class DatabaseUrlTest {
    private static final String URL = "postgresql://firepit:hush@db.example.com/firepit";

    @ParameterizedTest
    @CsvSource(textBlock = """
            '',                                       prefer,      ''
            ?sslmode=require,                         require,     ''
            ?sslmode=verify-ca,                       verify-ca,   ''
            ?sslmode=verify-full,                     verify-full, system
            ?ssl=true,                                verify-full, system
            ?sslrootcert=system,                      verify-full, system
            ?sslrootcert=/etc/ca.pem,                 verify-full, /etc/ca.pem
            ?sslmode=require&sslrootcert=/etc/ca.pem, require,     /etc/ca.pem
            """)
    void aUrlGivesTheModeAndTheAuthorities(String parameters, String mode, String authorities) {
        DatabaseUrl url = LabCatalog.url(URL + parameters);
        Properties parsed = Driver.parseURL(url.jdbcUrl(), null);

        assertThat(parsed.getProperty("sslmode")).isEqualTo(mode);
        assertThat(parsed.getProperty("sslrootcert", ""))
                .isEqualTo(authorities.replace(
                        "system", SystemCaBundle.find().orElseThrow().toString()));
        assertThat(url.isUnverified()).isEqualTo(!mode.equals("verify-full"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"?sslmode=verify_full", "?sslmode=require&sslrootcert=system"})
    void aModeThatWouldNotVerifyAsIntendedIsRefused(String parameters) {
        assertThatThrownBy(() -> LabCatalog.url(URL + parameters))
                .hasMessageContainingAll("FIREPIT_DATABASE_URL", "verify-full")
                .hasMessageNotContaining("hush");
    }
}
