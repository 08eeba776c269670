package dev.firepit.sandbox.template;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import dev.firepit.vm.vmm.VmSize;
import org.junit.jupiter.api.Test;

/** Tests what a create says when its template's start command fails. */
class StartCommandRunnerTest {
    @Test
    void onlyATemplateThatTheUserBuiltCanBeBuiltAgain() {
        var spec = new TemplateSpec(CommandDefaults.OF_BASE, VmSize.DEFAULT, StartCommand.NONE, false, null);
        var own = Template.of(new TemplateReference(TenantId.DEFAULT, "docker", "default"), "build", "snapshot", spec);
        var builtIn =
                new Template(new TemplateReference(TenantId.EVERYONE, "docker", "default"), null, "docker", spec, "");
        var cause = new FirepitException(BUILD_FAILED, "the start command exited with status 3");

        assertThat(StartCommandRunner.failedToStart(own, cause)).hasMessageContainingAll("--start-once", "status 3");
        assertThat(StartCommandRunner.failedToStart(builtIn, cause))
                .hasMessageContainingAll("try again", "status 3")
                .hasMessageNotContainingAny("--start-once", "build it again");
    }
}
