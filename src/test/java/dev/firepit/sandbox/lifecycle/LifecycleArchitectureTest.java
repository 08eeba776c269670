package dev.firepit.sandbox.lifecycle;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaAccess;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.firepit.base.catalog.fleet.LeaseTable;
import dev.firepit.base.catalog.sandbox.SandboxStatusWriter;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.catalog.sandbox.SandboxUpdates;
import dev.firepit.vm.agent.GuestFiles;
import dev.firepit.vm.agent.GuestProcesses;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Only the lifecycle package changes a sandbox's state. */
class LifecycleArchitectureTest {
    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackages("dev.firepit");

    @Test
    void onlyTheLifecycleCreatesChangesOrDeletesASandbox() {
        assertThat(List.of(
                        callersOf(SandboxTable.class, "insert"),
                        callersOf(SandboxTable.class, "assign"),
                        callersOf(SandboxStatusWriter.class, "commit"),
                        callersOf(SandboxStatusWriter.class, "report"),
                        callersOf(SandboxUpdates.class, "deleteIf")))
                .allSatisfy(callers -> assertThat(callers)
                        .extracting(JavaClass::getPackageName)
                        .containsOnly(LifecycleService.class.getPackageName()));
    }

    @Test
    void onlyAHostsLeaseDecidesThatItsSandboxesAreLost() {
        for (String method : List.of("markLost", "unmarkLost")) {
            assertThat(callersOf(SandboxStatusWriter.class, method)).containsOnly(PRODUCT.get(LeaseTable.class));
        }
    }

    @Test
    void noProtocolRunsACommandOrChangesAFileWithoutRecordingIt() {
        var unrecorded = Map.of(
                GuestProcesses.class,
                List.of(
                        "start",
                        "startAttached",
                        "startResumable",
                        "startAcknowledged",
                        "startSession",
                        "startUnlisted"),
                GuestFiles.class,
                List.of("write", "writeText", "writeTar", "writeTree", "mkdir", "move", "remove"));
        unrecorded.forEach((owner, methods) -> methods.forEach(method -> assertThat(callersOf(owner, method))
                .extracting(JavaClass::getPackageName)
                .isNotEmpty()
                .noneMatch(name -> name.startsWith("dev.firepit.http"))));
    }

    @Test
    void theSandboxPackagesFormNoCycle() {
        JavaClasses sandbox = PRODUCT.that(resideInAPackage("dev.firepit.sandbox.."));
        slices().matching("dev.firepit.(**)").should().beFreeOfCycles().check(sandbox);
    }

    /** Includes the classes that use the method as a method reference. */
    private static List<JavaClass> callersOf(Class<?> owner, String method) {
        return PRODUCT.get(owner).getCodeUnitAccessesToSelf().stream()
                .filter(access -> access.getName().equals(method))
                .map(JavaAccess::getOriginOwner)
                .toList();
    }
}
