package dev.firepit;

import static com.tngtech.archunit.core.domain.JavaModifier.NATIVE;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.methods;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.firepit.base.host.Subprocess;
import dev.firepit.http.core.NettyChannels;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Holds the source tree to the layout that the architecture page describes. */
class ArchitectureTest {
    /** The top layer comes first. Each may use only those after it. */
    private static final List<String> LAYERS =
            List.of("app", "http", "fleet", "backup", "build", "sandbox", "volume", "egress", "tenant", "vm", "base");

    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackages("dev.firepit");

    @Test
    void everyClassIsInALayer() {
        classes()
                .that()
                .doNotBelongToAnyOf(Main.class)
                .should()
                .resideInAnyPackage(packages(LAYERS))
                .check(PRODUCT);
    }

    @Test
    void noLayerUsesOneAboveIt() {
        for (int layer = 1; layer < LAYERS.size(); layer++) {
            noClasses()
                    .that()
                    .resideInAnyPackage(packages(List.of(LAYERS.get(layer))))
                    .should()
                    .dependOnClassesThat()
                    .resideInAnyPackage(packages(LAYERS.subList(0, layer)))
                    .check(PRODUCT);
        }
    }

    @Test
    void packagesFormNoCycle() {
        slices().matching("dev.firepit.(**)").should().beFreeOfCycles().check(PRODUCT);
    }

    @Test
    void noTwoClassesShareAName() {
        List<String> names = new ClassFileImporter()
                .importPackages("dev.firepit").stream()
                        .filter(JavaClass::isTopLevelClass)
                        .map(JavaClass::getSimpleName)
                        .filter(name -> !name.equals("package-info"))
                        .toList();
        assertThat(names).isNotEmpty().doesNotHaveDuplicates();
    }

    @Test
    void noNestedClassHasTheNameOfATopLevelOne() {
        List<String> topLevel = PRODUCT.stream()
                .filter(JavaClass::isTopLevelClass)
                .map(JavaClass::getSimpleName)
                .toList();
        assertThat(PRODUCT.stream().filter(type -> type.isNestedClass() && topLevel.contains(type.getSimpleName())))
                .isEmpty();
    }

    @Test
    void onlyNettyChannelsUsesTheInternalsOfVertxOrQuarkus() {
        noClasses()
                .that()
                .doNotBelongToAnyOf(NettyChannels.class)
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.vertx..impl..", "io.quarkus..impl..")
                .check(PRODUCT);
    }

    @Test
    void onlyTheCatalogRunsSql() {
        noClasses()
                .that()
                .resideOutsideOfPackage("dev.firepit.base.catalog..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("java.sql..", "javax.sql..")
                .check(PRODUCT);
    }

    @Test
    void protocolsAndCommandsStartNoHostProgram() {
        noClasses()
                .that()
                .resideInAnyPackage(packages(List.of("http", "app.cli", "app.client")))
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(ProcessBuilder.class, Subprocess.class)
                .check(PRODUCT);
    }

    @Test
    void onlyTheHostPackageHasNativeMethods() {
        methods()
                .that()
                .haveModifier(NATIVE)
                .should()
                .beDeclaredInClassesThat()
                .resideInAPackage("dev.firepit.base.host..")
                .check(PRODUCT);
    }

    private static String[] packages(List<String> names) {
        return names.stream().map(name -> "dev.firepit." + name + "..").toArray(String[]::new);
    }
}
