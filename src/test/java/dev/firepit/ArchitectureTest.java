package dev.firepit;

import static com.tngtech.archunit.core.domain.JavaModifier.NATIVE;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.methods;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.firepit.host.HostCommand;
import java.util.List;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final List<String> DOORS =
            List.of("api", "e2b", "mcp", "console", "ingress", "client", "peer", "web");

    /** Top row first. A package may use its own row and those below it. */
    private static final List<List<String>> ROWS = List.of(
            List.of("cli", "bench", "server"),
            DOORS,
            List.of("fleet"),
            List.of(
                    "backup",
                    "bucket",
                    "build",
                    "diff",
                    "interpreter",
                    "sandbox",
                    "pool",
                    "template",
                    "oci",
                    "gateway",
                    "egress",
                    "secret",
                    "tenant"),
            List.of("machine"),
            List.of("snapshot", "chunk", "vmm", "guest", "network", "image"),
            List.of("catalog", "host", "telemetry", "settings", "dockerfile", "rule", "error"));

    /** Within their row, the services have an order of their own. */
    private static final List<List<String>> SERVICES =
            List.of(List.of("build", "diff", "interpreter"), List.of("sandbox"), List.of("pool"), List.of("template"));

    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackages("dev.firepit");

    @Test
    void everyPackageHasARow() {
        classes()
                .that()
                .doNotBelongToAnyOf(Main.class)
                .and()
                .doNotHaveFullyQualifiedName("dev.firepit.package-info")
                .should()
                .resideInAnyPackage(packages(ROWS))
                .check(PRODUCT);
    }

    @Test
    void noPackageUsesARowAboveItsOwn() {
        checkOrder(ROWS);
        checkOrder(SERVICES);
    }

    @Test
    void packagesFormNoCycle() {
        slices().matching("dev.firepit.(*)..").should().beFreeOfCycles().check(PRODUCT);
    }

    @Test
    void doorsRunNoSqlAndNoHostCommand() {
        noClasses()
                .that()
                .resideInAnyPackage(packages(List.of(DOORS, List.of("cli"))))
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("java.sql..", "javax.sql..")
                .orShould()
                .dependOnClassesThat()
                .belongToAnyOf(ProcessBuilder.class, HostCommand.class)
                .check(PRODUCT);
    }

    @Test
    void onlyHostHasNativeMethods() {
        methods()
                .that()
                .haveModifier(NATIVE)
                .should()
                .beDeclaredInClassesThat()
                .resideInAPackage("dev.firepit.host..")
                .check(PRODUCT);
    }

    private static void checkOrder(List<List<String>> rows) {
        for (int row = 1; row < rows.size(); row++) {
            noClasses()
                    .that()
                    .resideInAnyPackage(packages(rows.subList(row, row + 1)))
                    .should()
                    .dependOnClassesThat()
                    .resideInAnyPackage(packages(rows.subList(0, row)))
                    .allowEmptyShould(true)
                    .check(PRODUCT);
        }
    }

    private static String[] packages(List<List<String>> rows) {
        return rows.stream()
                .flatMap(List::stream)
                .map(name -> "dev.firepit." + name + "..")
                .toArray(String[]::new);
    }
}
