package dev.firepit.vm.network;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.host.NetNamespace;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** Compares what a slot's netlink requests make with what the real {@code nft} and {@code ip} make. */
class SlotTest {
    private static final String RULESET = """
            table inet firepit {
              chain from_guest {
                type filter hook prerouting priority raw; policy drop;
                iifname "control0" ip saddr 198.18.0.6 ip daddr 198.18.0.5 \
                  tcp sport 7481 tcp flags & (syn | ack) != syn accept
                    iifname "control0" ip saddr 198.18.0.6 ip daddr 198.18.0.5 tcp dport 2049 accept
                iifname "user0" ip saddr 198.18.0.2 goto from_user
              }
              chain from_user {
                ip daddr 198.18.0.1 udp dport 53 accept
                ip daddr 198.18.0.1 tcp dport 53 tproxy ip to 198.18.0.1:7482 accept
                ip daddr != 198.18.0.0/16 meta l4proto tcp tproxy ip to 198.18.0.1:7482 accept
                ip daddr != 198.18.0.0/16 meta l4proto udp tproxy ip to 198.18.0.1:7482 accept
                reject with icmp type admin-prohibited
              }
            }
            """;

    private static final String LINKS = """
            tuntap add dev user0 mode tap vnet_hdr
            link set dev user0 address 06:00:c6:12:00:01 addrgenmode none
            address add 198.18.0.1/30 dev user0
            link set dev user0 up
            neighbour add 198.18.0.2 lladdr 06:00:c6:12:00:02 nud permanent dev user0
            tuntap add dev control0 mode tap vnet_hdr
            link set dev control0 address 06:00:c6:12:00:05 addrgenmode none
            address add 198.18.0.5/30 dev control0
            link set dev control0 up
            neighbour add 198.18.0.6 lladdr 06:00:c6:12:00:06 nud permanent dev control0
            link set dev lo up
            route add local default dev lo table main
            """;

    @Test
    void theFirewallHasTheSameRulesAndBytecodeAsOneThatNftLoaded() throws IOException {
        try (var slot = Slot.create();
                var reference = NetNamespace.create()) {
            reference.runWithInput(RULESET, "nft", "-f", "-");
            assertThat(rulesOf(slot.namespace()))
                    .contains("policy drop", "[ tproxy ip addr reg 1 port reg 2 ]")
                    .isEqualTo(rulesOf(reference));
        }
    }

    private static String rulesOf(NetNamespace namespace) throws IOException {
        return namespace.runWithInput("", "nft", "--debug=netlink", "list", "ruleset");
    }

    @Test
    void theLinksAddressesAndRoutesAreTheSameAsThoseThatIpMakes() throws IOException {
        try (var slot = Slot.create();
                var reference = NetNamespace.create()) {
            reference.runWithInput(LINKS, "ip", "-batch", "-");
            assertThat(linksOf(slot.namespace()))
                    .contains("vnet_hdr on", "addrgenmode none", "PERMANENT", "local default")
                    .isEqualTo(linksOf(reference));
        }
    }

    /** Leaves out the interfaces' indexes, and their operational state, which the kernel updates a moment later. */
    private static String linksOf(NetNamespace namespace) throws IOException {
        String queries = """
                link show
                address show
                neighbour show dev user0
                neighbour show dev control0
                route show table all
                """;
        return namespace
                .runWithInput(queries, "ip", "-details", "-batch", "-")
                .replaceAll("(?m)^\\d+: |NO-CARRIER,|,LOWER_UP| state \\w+| linkdown", "");
    }

    @Test
    void aTableThatTheKernelRefusesIsAnErrorAndLeavesNoRule() throws IOException {
        try (var namespace = NetNamespace.create()) {
            var table = new NftTable("firepit");
            table.addPreroutingChain("first");
            table.addRule("first", new NftRule().goTo("missing"));
            assertThatThrownBy(() -> table.loadInto(namespace))
                    .hasMessage("the nftables rule in first: No such file or directory");
            assertThat(rulesOf(namespace)).isEmpty();
        }
    }
}
