package dev.firepit.vm.network;

import static dev.firepit.vm.network.GatewaySockets.DNS_PORT;
import static dev.firepit.vm.network.GatewaySockets.PORT;
import static dev.firepit.vm.network.NftRule.TCP;
import static dev.firepit.vm.network.NftRule.UDP;

import dev.firepit.base.host.NetNamespace;
import java.io.IOException;

/**
 * A slot's nftables table. It accepts the agent's replies and calls to the file server, and redirects the guest's own TCP and UDP to the {@link
 * GatewaySockets}. If no server has those sockets open, tproxy fails and the packet is rejected, so the guest gets an
 * error instead of a timeout. {@code SlotTest} has the same table in nft's syntax.
 */
final class SlotFirewall {
    private static final String FROM_GUEST = "from_guest";
    private static final String FROM_USER = "from_user";

    private SlotFirewall() {}

    static void load(NetNamespace namespace, int agentPort, int volumePort) throws IOException {
        var table = new NftTable("firepit");
        table.addPreroutingChain(FROM_GUEST);
        table.addChain(FROM_USER);

        table.addRule(
                FROM_GUEST,
                fromGuest(Nic.CONTROL)
                        .to(Nic.CONTROL.hostAddress())
                        .protocol(TCP)
                        .fromPort(agentPort)
                        .notOpeningConnection()
                        .accept());
        table.addRule(
                FROM_GUEST,
                fromGuest(Nic.CONTROL)
                        .to(Nic.CONTROL.hostAddress())
                        .protocol(TCP)
                        .toPort(volumePort)
                        .accept());
        table.addRule(FROM_GUEST, fromGuest(Nic.USER).goTo(FROM_USER));

        String gateway = Nic.USER.hostAddress();
        table.addRule(
                FROM_USER, ipv4().to(gateway).protocol(UDP).toPort(DNS_PORT).accept());
        table.addRule(FROM_USER, redirected(ipv4().to(gateway).protocol(TCP).toPort(DNS_PORT)));
        table.addRule(FROM_USER, redirected(ipv4().toOutsideSlash16(gateway).protocol(TCP)));
        table.addRule(FROM_USER, redirected(ipv4().toOutsideSlash16(gateway).protocol(UDP)));
        table.addRule(FROM_USER, ipv4().reject());
        table.loadInto(namespace);
    }

    private static NftRule ipv4() {
        return new NftRule().ipv4();
    }

    private static NftRule fromGuest(Nic nic) {
        return new NftRule().arrivingOn(nic.tap()).ipv4().from(nic.guestAddress());
    }

    private static NftRule redirected(NftRule match) {
        return match.tproxy(Nic.USER.hostAddress(), PORT).accept();
    }
}
