/**
 * Creates, pauses, suspends, resumes, forks, rolls back and deletes sandboxes. Only this package changes a sandbox's
 * state, and it keeps the catalog and this host's VMs in step. An operation takes the sandbox's lock, reads its row,
 * works on the VM, and then commits one {@link dev.firepit.base.catalog.sandbox.StatusChange}; a failure before that
 * commit is undone.
 *
 * <p>Locks are taken in this order, and never the other way round:
 *
 * <ol>
 *   <li>a create's idempotency key;
 *   <li>the sandbox's lock. Only a fork holds several, and they are those of its new children, taken after it has
 *       released the parent's;
 *   <li>the lock on the sandbox's network policy;
 *   <li>the lock on a check of a template's snapshot, and then that on the snapshot, in {@code TemplateSnapshots};
 *   <li>the fleet's lock on the boot of that snapshot, in {@code LockTable};
 *   <li>the lock on the download of a snapshot, in {@code SnapshotFetcher};
 *   <li>a reservation of space for a capture, in {@code StoreReservations};
 *   <li>the lock on the tenant's quota account, which is held only while a claim is counted;
 *   <li>a catalog transaction, which locks the host's row, then the tenant's, then the sandbox's. Code that runs inside
 *       a transaction takes none of the locks above.
 * </ol>
 *
 * <p>A wait for any of the first seven ends at a {@link dev.firepit.base.error.WaitLimit}, as does a wait for SQLite's
 * writer. A delete, and a change of expiry, policy or ingress, commit without the sandbox's lock, so that a stuck
 * operation can't block them. A commit therefore checks the sandbox's epoch, and checks again whatever else it depends
 * on.
 */
@NullMarked
package dev.firepit.sandbox.lifecycle;

import org.jspecify.annotations.NullMarked;
