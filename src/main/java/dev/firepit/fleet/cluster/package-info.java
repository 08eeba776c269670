/** Many hosts behind one API: who belongs, where a call goes, and how sandboxes leave a host. */
@NullMarked
package dev.firepit.fleet.cluster;

import org.jspecify.annotations.NullMarked;
