package dev.firepit.sandbox.lifecycle;

import dev.firepit.base.catalog.sandbox.SandboxStatus.Running;

/** The VM of a sandbox that is being created, from its start until the sandbox's row is committed. */
public interface NewVm {
    /** The status to insert the sandbox with. */
    Running status();

    /** Puts the VM into service, once the row is committed. */
    void activate();

    /** Ends the VM and deletes its files, if the create fails. */
    void destroy();
}
