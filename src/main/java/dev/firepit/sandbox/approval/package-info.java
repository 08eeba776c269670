/** Answers the requests that sandboxes' gateways hold for approval. An answer may also change the sandbox's policy. */
@NullMarked
package dev.firepit.sandbox.approval;

import org.jspecify.annotations.NullMarked;
