/**
 * The commands for network policies, egress logs, secrets and the installation's CA. They use only the HTTP API.
 */
@NullMarked
package dev.firepit.app.cli.network;

import org.jspecify.annotations.NullMarked;
