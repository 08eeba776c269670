package dev.firepit.vm.network;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.firepit.base.host.NetlinkAttributes;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * Builds one nftables rule from the expressions that {@code nft --debug=netlink} shows for it. The constants are those
 * of {@code linux/netfilter/nf_tables.h}.
 */
final class NftRule {
    static final int NF_DROP = 0;
    static final byte TCP = 6;
    static final byte UDP = 17;

    private static final int NF_ACCEPT = 1;
    private static final int NFT_GOTO = -4;
    private static final byte NFPROTO_IPV4 = 2;
    private static final int IFNAMSIZ = 16;
    private static final byte ICMP_PKT_FILTERED = 13;
    private static final byte SYN = 0x02;
    private static final byte ACK = 0x10;

    private static final int NFT_REG_VERDICT = 0;
    private static final int NFT_REG_1 = 1;
    private static final int NFT_REG_2 = 2;
    private static final int NFT_CMP_EQ = 0;
    private static final int NFT_CMP_NEQ = 1;
    private static final int NFT_META_IIFNAME = 6;
    private static final int NFT_META_NFPROTO = 15;
    private static final int NFT_META_L4PROTO = 16;
    private static final int NFT_PAYLOAD_NETWORK_HEADER = 1;
    private static final int NFT_PAYLOAD_TRANSPORT_HEADER = 2;
    private static final int NFT_REJECT_ICMP_UNREACH = 0;

    private static final int NFTA_LIST_ELEM = 1;
    private static final int NFTA_EXPR_NAME = 1;
    private static final int NFTA_EXPR_DATA = 2;
    private static final int NFTA_DATA_VALUE = 1;
    private static final int NFTA_DATA_VERDICT = 2;
    private static final int NFTA_VERDICT_CODE = 1;
    private static final int NFTA_VERDICT_CHAIN = 2;
    private static final int NFTA_META_DREG = 1;
    private static final int NFTA_META_KEY = 2;
    private static final int NFTA_PAYLOAD_DREG = 1;
    private static final int NFTA_PAYLOAD_BASE = 2;
    private static final int NFTA_PAYLOAD_OFFSET = 3;
    private static final int NFTA_PAYLOAD_LEN = 4;
    private static final int NFTA_CMP_SREG = 1;
    private static final int NFTA_CMP_OP = 2;
    private static final int NFTA_CMP_DATA = 3;
    private static final int NFTA_BITWISE_SREG = 1;
    private static final int NFTA_BITWISE_DREG = 2;
    private static final int NFTA_BITWISE_LEN = 3;
    private static final int NFTA_BITWISE_MASK = 4;
    private static final int NFTA_BITWISE_XOR = 5;
    private static final int NFTA_IMMEDIATE_DREG = 1;
    private static final int NFTA_IMMEDIATE_DATA = 2;
    private static final int NFTA_TPROXY_FAMILY = 1;
    private static final int NFTA_TPROXY_REG_ADDR = 2;
    private static final int NFTA_TPROXY_REG_PORT = 3;
    private static final int NFTA_REJECT_TYPE = 1;
    private static final int NFTA_REJECT_ICMP_CODE = 2;

    /** Where the fields are in the headers of IPv4, and of TCP or UDP. */
    private static final int SOURCE_ADDRESS_OFFSET = 12;

    private static final int DESTINATION_ADDRESS_OFFSET = 16;
    private static final int SOURCE_PORT_OFFSET = 0;
    private static final int DESTINATION_PORT_OFFSET = 2;
    private static final int TCP_FLAGS_OFFSET = 13;

    private final NetlinkAttributes expressions = new NetlinkAttributes();

    NetlinkAttributes expressions() {
        return expressions;
    }

    NftRule arrivingOn(String device) {
        return loadMeta(NFT_META_IIFNAME).compare(NFT_CMP_EQ, Arrays.copyOf(device.getBytes(US_ASCII), IFNAMSIZ));
    }

    /** This must come before any match on an address, and before {@link #tproxy} and {@link #reject}. */
    NftRule ipv4() {
        return loadMeta(NFT_META_NFPROTO).compare(NFT_CMP_EQ, NFPROTO_IPV4);
    }

    NftRule from(String address) {
        return matchPayload(NFT_PAYLOAD_NETWORK_HEADER, SOURCE_ADDRESS_OFFSET, NFT_CMP_EQ, address(address));
    }

    NftRule to(String address) {
        return matchPayload(NFT_PAYLOAD_NETWORK_HEADER, DESTINATION_ADDRESS_OFFSET, NFT_CMP_EQ, address(address));
    }

    /** Matches a destination outside the network of 16 bits that this address is in. */
    NftRule toOutsideSlash16(String address) {
        byte[] prefix = Arrays.copyOf(address(address), 2);
        return matchPayload(NFT_PAYLOAD_NETWORK_HEADER, DESTINATION_ADDRESS_OFFSET, NFT_CMP_NEQ, prefix);
    }

    /** This must come before any match on a port or on TCP's flags. */
    NftRule protocol(byte protocol) {
        return loadMeta(NFT_META_L4PROTO).compare(NFT_CMP_EQ, protocol);
    }

    NftRule fromPort(int port) {
        return matchPayload(NFT_PAYLOAD_TRANSPORT_HEADER, SOURCE_PORT_OFFSET, NFT_CMP_EQ, port(port));
    }

    NftRule toPort(int port) {
        return matchPayload(NFT_PAYLOAD_TRANSPORT_HEADER, DESTINATION_PORT_OFFSET, NFT_CMP_EQ, port(port));
    }

    /** Matches any TCP segment but the one that opens a connection, which has SYN without ACK. */
    NftRule notOpeningConnection() {
        var mask = new NetlinkAttributes()
                .addBigEndian(NFTA_BITWISE_SREG, NFT_REG_1)
                .addBigEndian(NFTA_BITWISE_DREG, NFT_REG_1)
                .addBigEndian(NFTA_BITWISE_LEN, 1)
                .add(NFTA_BITWISE_MASK, value((byte) (SYN | ACK)))
                .add(NFTA_BITWISE_XOR, value((byte) 0));
        return loadPayload(NFT_PAYLOAD_TRANSPORT_HEADER, TCP_FLAGS_OFFSET, 1)
                .add("bitwise", mask)
                .compare(NFT_CMP_NEQ, SYN);
    }

    /** Hands the packet to the transparent socket at this address. If there is none, the rule doesn't match. */
    NftRule tproxy(String address, int port) {
        var tproxy = new NetlinkAttributes()
                .addBigEndian(NFTA_TPROXY_FAMILY, NFPROTO_IPV4)
                .addBigEndian(NFTA_TPROXY_REG_ADDR, NFT_REG_1)
                .addBigEndian(NFTA_TPROXY_REG_PORT, NFT_REG_2);
        return store(NFT_REG_1, value(address(address)))
                .store(NFT_REG_2, value(port(port)))
                .add("tproxy", tproxy);
    }

    NftRule accept() {
        return verdict(new NetlinkAttributes().addBigEndian(NFTA_VERDICT_CODE, NF_ACCEPT));
    }

    NftRule goTo(String chain) {
        return verdict(new NetlinkAttributes()
                .addBigEndian(NFTA_VERDICT_CODE, NFT_GOTO)
                .add(NFTA_VERDICT_CHAIN, chain));
    }

    /** Drops the packet, and answers with ICMP's "administratively prohibited". */
    NftRule reject() {
        return add(
                "reject",
                new NetlinkAttributes()
                        .addBigEndian(NFTA_REJECT_TYPE, NFT_REJECT_ICMP_UNREACH)
                        .add(NFTA_REJECT_ICMP_CODE, new byte[] {ICMP_PKT_FILTERED}));
    }

    private NftRule matchPayload(int base, int offset, int operator, byte[] expected) {
        return loadPayload(base, offset, expected.length).compare(operator, expected);
    }

    private NftRule loadMeta(int key) {
        return add(
                "meta",
                new NetlinkAttributes().addBigEndian(NFTA_META_DREG, NFT_REG_1).addBigEndian(NFTA_META_KEY, key));
    }

    private NftRule loadPayload(int base, int offset, int length) {
        return add(
                "payload",
                new NetlinkAttributes()
                        .addBigEndian(NFTA_PAYLOAD_DREG, NFT_REG_1)
                        .addBigEndian(NFTA_PAYLOAD_BASE, base)
                        .addBigEndian(NFTA_PAYLOAD_OFFSET, offset)
                        .addBigEndian(NFTA_PAYLOAD_LEN, length));
    }

    private NftRule compare(int operator, byte... expected) {
        return add(
                "cmp",
                new NetlinkAttributes()
                        .addBigEndian(NFTA_CMP_SREG, NFT_REG_1)
                        .addBigEndian(NFTA_CMP_OP, operator)
                        .add(NFTA_CMP_DATA, value(expected)));
    }

    private NftRule verdict(NetlinkAttributes verdict) {
        return store(NFT_REG_VERDICT, new NetlinkAttributes().add(NFTA_DATA_VERDICT, verdict));
    }

    private NftRule store(int register, NetlinkAttributes data) {
        return add(
                "immediate",
                new NetlinkAttributes()
                        .addBigEndian(NFTA_IMMEDIATE_DREG, register)
                        .add(NFTA_IMMEDIATE_DATA, data));
    }

    private NftRule add(String name, NetlinkAttributes data) {
        expressions.add(
                NFTA_LIST_ELEM,
                new NetlinkAttributes().add(NFTA_EXPR_NAME, name).add(NFTA_EXPR_DATA, data));
        return this;
    }

    private static NetlinkAttributes value(byte... bytes) {
        return new NetlinkAttributes().add(NFTA_DATA_VALUE, bytes);
    }

    private static byte[] address(String literal) {
        return InetAddress.ofLiteral(literal).getAddress();
    }

    private static byte[] port(int port) {
        return ByteBuffer.allocate(Short.BYTES).putShort((short) port).array();
    }
}
