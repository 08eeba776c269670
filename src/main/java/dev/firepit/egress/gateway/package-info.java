/**
 * A sandbox's only way out: a DNS server and relays for TCP, TLS, HTTP and UDP, which listen inside the sandbox's
 * network namespace and connect to servers from the host. {@code PolicyEvaluator} decides what is allowed. All of one
 * sandbox's traffic and state belong to one event loop, so they need no locks.
 *
 * <p>A TCP connection takes these steps:
 *
 * <ol>
 *   <li>{@link TcpAcceptor} accepts it, and {@link VirtualAddresses} tells which name the guest had looked up.
 *   <li>{@link ProtocolDetectionHandler} reads its first bytes to tell TLS, HTTP and other TCP apart.
 *   <li>For TLS, {@link ClientHelloHandler} asks the policy whether to pass it through or to terminate it.
 *   <li>For HTTP, {@link HttpRequestLoop} asks the policy about each request, and {@link ProxiedRequest} forwards those
 *       that are allowed. Any other stream that the policy allows becomes a {@link TcpTunnel}.
 *   <li>A request under an ask rule first waits for a person's answer, as a {@link HeldRequest}.
 *   <li>{@link UpstreamDialer} resolves the name, asks the policy about each address, and connects.
 *   <li>{@link Flow} logs the outcome, and closes the connection if a later policy forbids it.
 * </ol>
 */
@NullMarked
package dev.firepit.egress.gateway;

import org.jspecify.annotations.NullMarked;
