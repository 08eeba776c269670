package dev.firepit.sandbox.pool;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.settings.Settings;
import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.sandbox.template.StartCommand;
import dev.firepit.sandbox.template.Template;
import dev.firepit.sandbox.template.TemplateReference;
import dev.firepit.sandbox.template.TemplateSpec;
import dev.firepit.vm.vmm.VmSize;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Tests at which size a sandbox in memory keeps a VM of its template warm. */
class StartCommandDemandTest {
    private static final VmSize LARGE = new VmSize(2, 4096, 20_480);

    private final WarmPools pools = new WarmPools(Settings.from(Map.of()));
    private final Template template = Template.of(
            new TemplateReference(TenantId.DEFAULT, "app", "default"),
            "build",
            "snapshot",
            new TemplateSpec(CommandDefaults.OF_BASE, VmSize.DEFAULT, StartCommand.NONE, false, null));

    @Test
    void aResizedSandboxKeepsTheTemplatesOwnSizeWarm() {
        Pool kept = StartCommandDemand.poolFor(pools, template, LARGE);

        assertThat(kept.key().size()).isEqualTo(VmSize.DEFAULT);
        assertThat(pools.all()).containsExactly(kept);
    }

    @Test
    void aSizeThatACreateHasAskedForStaysWarm() {
        Pool asked = pools.findOrAdd(new PoolKey(template.reference(), LARGE));

        assertThat(StartCommandDemand.poolFor(pools, template, LARGE)).isSameAs(asked);
        assertThat(pools.all()).containsExactly(asked);
    }
}
