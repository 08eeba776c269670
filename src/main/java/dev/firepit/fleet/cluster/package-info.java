/**
 * Joins many hosts behind one API: it keeps this host's lease, decides which host handles each request, and drains
 * sandboxes to other hosts. It coordinates only through the shared catalog, and leaves changes of a sandbox's state to
 * the sandbox packages.
 */
@NullMarked
package dev.firepit.fleet.cluster;

import org.jspecify.annotations.NullMarked;
