package dev.firepit.vm.network;

import static dev.firepit.base.host.NetlinkAttributes.struct;
import static dev.firepit.base.host.NetlinkBatch.CREATE;

import dev.firepit.base.host.NetNamespace;
import dev.firepit.base.host.NetlinkAttributes;
import dev.firepit.base.host.NetlinkBatch;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.HexFormat;

/** Sets up a new slot's taps, addresses and routes. The constants and structs are those of rtnetlink(7). */
final class SlotLinks {
    private static final int RTM_SETLINK = 19;
    private static final int RTM_NEWADDR = 20;
    private static final int RTM_NEWROUTE = 24;
    private static final int RTM_NEWNEIGH = 28;

    private static final byte AF_INET = 2;
    private static final int AF_INET6 = 10;
    private static final int IFF_UP = 1;
    private static final int IFLA_ADDRESS = 1;
    private static final int IFLA_AF_SPEC = 26;
    private static final int IFLA_INET6_ADDR_GEN_MODE = 8;
    private static final byte IN6_ADDR_GEN_MODE_NONE = 1;
    private static final int IFA_ADDRESS = 1;
    private static final int IFA_LOCAL = 2;
    private static final int NDA_DST = 1;
    private static final int NDA_LLADDR = 2;
    private static final short NUD_PERMANENT = 0x80;
    private static final int RTA_OIF = 4;
    private static final byte RT_TABLE_MAIN = (byte) 254;
    private static final byte RTPROT_BOOT = 3;
    private static final byte RT_SCOPE_HOST = (byte) 254;
    private static final byte RTN_LOCAL = 2;

    private static final int LOOPBACK_INDEX = 1;

    /** Well above the indexes of the tunnel devices that some kernel modules put in every namespace. */
    private static final int TAP_INDEX_BASE = 100;

    private static final byte PREFIX_LENGTH = 30;

    private final NetlinkBatch batch = new NetlinkBatch(NetlinkBatch.NETLINK_ROUTE);

    private SlotLinks() {}

    static void setUp(NetNamespace namespace) throws IOException {
        var links = new SlotLinks();
        int index = TAP_INDEX_BASE;
        for (Nic nic : Nic.values()) {
            index++;
            namespace.makeTap(nic.tap(), index);
            links.setMacWithoutIpv6(nic, index);
            links.addAddress(nic, index);
            links.bringUp(nic.tap(), index);
            links.addGuestAsNeighbour(nic, index);
        }
        links.bringUp("lo", LOOPBACK_INDEX);
        links.addLocalDefaultRoute();
        links.batch.sendTo(namespace);
    }

    private void setMacWithoutIpv6(Nic nic, int index) {
        var ipv6 = new NetlinkAttributes().add(IFLA_INET6_ADDR_GEN_MODE, new byte[] {IN6_ADDR_GEN_MODE_NONE});
        var attributes = new NetlinkAttributes()
                .add(IFLA_ADDRESS, mac(nic.hostMac()))
                .add(IFLA_AF_SPEC, new NetlinkAttributes().add(AF_INET6, ipv6));
        batch.add("the link " + nic.tap(), RTM_SETLINK, 0, ifinfomsg(index, 0), attributes);
    }

    private void bringUp(String name, int index) {
        batch.add("the link " + name, RTM_SETLINK, 0, ifinfomsg(index, IFF_UP), new NetlinkAttributes());
    }

    /** Returns the header of a request that turns these flags on, and leaves the others as they are. */
    private static ByteBuffer ifinfomsg(int index, int flags) {
        return struct(16).position(4).putInt(index).putInt(flags).putInt(flags);
    }

    private void addAddress(Nic nic, int index) {
        ByteBuffer ifaddrmsg =
                struct(8).put(AF_INET).put(PREFIX_LENGTH).position(4).putInt(index);
        byte[] address = InetAddress.ofLiteral(nic.hostAddress()).getAddress();
        var attributes = new NetlinkAttributes().add(IFA_LOCAL, address).add(IFA_ADDRESS, address);
        batch.add("the address of " + nic.tap(), RTM_NEWADDR, CREATE, ifaddrmsg, attributes);
    }

    /** With a permanent entry, the first packet after a restore needs no ARP. */
    private void addGuestAsNeighbour(Nic nic, int index) {
        ByteBuffer ndmsg = struct(12).put(AF_INET).position(4).putInt(index).putShort(NUD_PERMANENT);
        var attributes = new NetlinkAttributes()
                .add(NDA_DST, InetAddress.ofLiteral(nic.guestAddress()).getAddress())
                .add(NDA_LLADDR, mac(nic.guestMac()));
        batch.add("the neighbour on " + nic.tap(), RTM_NEWNEIGH, CREATE, ndmsg, attributes);
    }

    /** Makes every other address local to the namespace, so that no packet is ever forwarded. */
    private void addLocalDefaultRoute() {
        ByteBuffer rtmsg = struct(12)
                .put(AF_INET)
                .position(4)
                .put(RT_TABLE_MAIN)
                .put(RTPROT_BOOT)
                .put(RT_SCOPE_HOST)
                .put(RTN_LOCAL);
        byte[] device = struct(Integer.BYTES).putInt(LOOPBACK_INDEX).array();
        batch.add("the default route", RTM_NEWROUTE, CREATE, rtmsg, new NetlinkAttributes().add(RTA_OIF, device));
    }

    private static byte[] mac(String text) {
        return HexFormat.ofDelimiter(":").parseHex(text);
    }
}
