package dev.firepit.base.catalog.maintenance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.host.DataFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.sqlite.SQLiteDataSource;

/** Checks that an unfinished upgrade of the catalog is undone, and that a finished one stays. */
class CatalogUpgradeTest {
    @TempDir
    Path folder;

    private DataFolder data;
    private CatalogUpgrade upgrade;

    @BeforeEach
    void makeACatalog() throws IOException {
        data = new DataFolder(folder);
        upgrade = new CatalogUpgrade(data);
        Files.createDirectory(folder.resolve("next"));
        Files.writeString(folder.resolve("next/V999__next.sql"), "UPDATE notes SET text = 'migrated';");
        assertThat(upgrade.begin(current())).as("a new catalog needs a trial").isFalse();
        current()
                .write(List.of(
                        Statement.of("CREATE TABLE notes (text TEXT)"),
                        Statement.of("INSERT INTO notes VALUES ('old')")));
    }

    private Catalog current() {
        return open("classpath:catalog");
    }

    private Catalog next() {
        return open("classpath:catalog", "filesystem:" + folder.resolve("next"));
    }

    private Catalog open(String... migrations) {
        var source = new SQLiteDataSource();
        source.setUrl(Catalog.url(data.catalog()));
        var flyway = Flyway.configure().dataSource(source).locations(migrations).ignoreMigrationPatterns("*:pending");
        return new Catalog(source, flyway.load());
    }

    private static List<String> notes(Catalog catalog) {
        return catalog.query(Statement.of("SELECT text FROM notes"), row -> row.getString(1));
    }

    @Test
    void anUnfinishedUpgradeIsUndoneForTheOldVersion() throws IOException {
        assertThat(upgrade.begin(next())).isTrue();
        assertThat(notes(next())).containsExactly("migrated");

        assertThat(upgrade.undoIfUnfinished()).isTrue();

        assertThat(upgrade.begin(current())).isFalse();
        assertThat(notes(current())).containsExactly("old");
        assertThat(Files.getPosixFilePermissions(data.catalog()))
                .isEqualTo(PosixFilePermissions.fromString("rw-------"));
    }

    @Test
    void aFinishedUpgradeStaysAndTheOldVersionRefusesIt() {
        upgrade.begin(next());
        upgrade.finish();

        assertThat(upgrade.undoIfUnfinished()).isFalse();

        assertThatThrownBy(() -> upgrade.begin(current())).hasMessageContaining("from a newer Firepit");
        assertThat(notes(next())).containsExactly("migrated");
    }
}
