/**
 * Makes the programs in a guest trust the installation's CA and the operator's, whichever trust store each one reads.
 * It only reads and writes the guest's files, so it works in an image that has no shell.
 */
@NullMarked
package dev.firepit.sandbox.trust;

import org.jspecify.annotations.NullMarked;
