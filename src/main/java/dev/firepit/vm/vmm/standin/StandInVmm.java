package dev.firepit.vm.vmm.standin;

import dev.firepit.vm.vmm.IdleVmm;
import dev.firepit.vm.vmm.Jail;
import dev.firepit.vm.vmm.Vm;
import dev.firepit.vm.vmm.VmNetwork;
import dev.firepit.vm.vmm.VmSize;
import dev.firepit.vm.vmm.Vmm;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * Starts a small real process in place of each VMM, and takes as long as a restore while using no CPU. It describes
 * itself as the host's real VMM does, so that it is given the snapshots which that one made.
 */
public final class StandInVmm implements Vmm {
    /** The bare restore that the page on performance reports. Real hardware should be quicker. */
    private static final Duration RESTORE_TIME = Duration.ofMillis(150);

    /**
     * What the benchmark asks of the stand-in.
     *
     * @param program built from {@code src/test/c/stand-in-vmm.c}
     * @param withSlots whether each VM gets a real network and gateway, which take four more descriptors
     */
    public record Options(Path program, boolean withSlots) {}

    private final Vmm real;
    private final Path program;
    private final VmNetwork network;

    public StandInVmm(Vmm real, Options options) {
        this.real = real;
        program = options.program().toAbsolutePath();
        network = new StandInNetwork(options.withSlots());
    }

    @Override
    public IdleVmm prepare(Jail jail) throws IOException {
        InetSocketAddress agent = StandInNetwork.agentAddress(jail);
        jail.startAsRoot(List.of(
                program.toString(),
                String.valueOf(jail.uid()),
                agent.getHostString(),
                String.valueOf(agent.getPort()),
                "/proc/" + ProcessHandle.current().pid() + "/ns/net"));
        return new IdleVmm() {
            @Override
            public Vm boot(VmSize size) throws IOException {
                throw new IOException("the STAND-IN VMM can't boot; let a real server make the template first");
            }

            @Override
            public Vm restore(VmSize size) throws IOException {
                try {
                    Thread.sleep(RESTORE_TIME);
                } catch (InterruptedException e) {
                    Thread.currentThread().interrupt();
                    throw new InterruptedIOException("the restore was interrupted");
                }
                return new StandInVm();
            }
        };
    }

    @Override
    public Vm attach(Jail jail, VmSize size) {
        return new StandInVm();
    }

    @Override
    public VmNetwork network() {
        return network;
    }

    @Override
    public boolean isWorthPreparing() {
        return true;
    }

    @Override
    public String name() {
        return real.name();
    }

    @Override
    public String compatibility() {
        return real.compatibility();
    }

    @Override
    public String kernelArguments() {
        return real.kernelArguments();
    }

    @Override
    public Map<String, Path> programs() {
        return real.programs();
    }

    @Override
    public Path root(Path folder) {
        return real.root(folder);
    }

    @Override
    public int memoryMode() {
        return real.memoryMode();
    }
}
