package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import io.smallrye.config.WithName;
import java.time.Duration;

/** Which VMM runs the VMs, and how its processes are run. */
@Description("Virtual machines")
@ConfigMapping(prefix = "firepit")
public interface VmSettings {
    @Description("The virtual machine monitor: `firecracker`, `qemu` or `auto`. `auto` uses Firecracker if the CPU"
            + " has hardware virtualisation. Otherwise it uses QEMU's emulation, but only if the server listens"
            + " on nothing but loopback.")
    @WithDefault("auto")
    String vmm();

    @Description("How long a VMM may neither answer nor do any work, or a guest that reported a halt may stay"
            + " silent, before its VM is treated as failed.")
    @WithName("vmm-stall-seconds")
    @WithDefault("30")
    @AtLeast(2)
    Duration stallTimeout();

    @Description("The first of the 65,536 user ids that are set aside for VMMs. Each VMM runs under its own.")
    @WithDefault("1900000000")
    @AtLeast(1)
    int firstUid();
}
