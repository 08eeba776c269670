package dev.firepit.vm.network;

import static dev.firepit.base.host.NetlinkBatch.APPEND;
import static dev.firepit.base.host.NetlinkBatch.CREATE;

import dev.firepit.base.host.NetNamespace;
import dev.firepit.base.host.NetlinkAttributes;
import dev.firepit.base.host.NetlinkBatch;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * Builds an nftables table of the family {@code inet}, and loads it in one transaction. The constants are those of
 * {@code linux/netfilter/nf_tables.h} and {@code nfnetlink.h}.
 */
final class NftTable {
    private static final int NFNL_MSG_BATCH_BEGIN = 16;
    private static final int NFNL_MSG_BATCH_END = 17;
    private static final short NFNL_SUBSYS_NFTABLES = 10;
    private static final byte NFPROTO_INET = 1;
    private static final int NF_INET_PRE_ROUTING = 0;
    private static final int NF_IP_PRI_RAW = -300;

    private static final int NFT_MSG_NEWTABLE = 0;
    private static final int NFT_MSG_NEWCHAIN = 3;
    private static final int NFT_MSG_NEWRULE = 6;

    private static final int NFTA_TABLE_NAME = 1;
    private static final int NFTA_CHAIN_TABLE = 1;
    private static final int NFTA_CHAIN_NAME = 3;
    private static final int NFTA_CHAIN_HOOK = 4;
    private static final int NFTA_CHAIN_POLICY = 5;
    private static final int NFTA_CHAIN_TYPE = 7;
    private static final int NFTA_HOOK_HOOKNUM = 1;
    private static final int NFTA_HOOK_PRIORITY = 2;
    private static final int NFTA_RULE_TABLE = 1;
    private static final int NFTA_RULE_CHAIN = 2;
    private static final int NFTA_RULE_EXPRESSIONS = 4;

    private final NetlinkBatch batch = new NetlinkBatch(NetlinkBatch.NETLINK_NETFILTER);
    private final String name;

    NftTable(String name) {
        this.name = name;
        addMarker(NFNL_MSG_BATCH_BEGIN);
        add("table " + name, NFT_MSG_NEWTABLE, CREATE, new NetlinkAttributes().add(NFTA_TABLE_NAME, name));
    }

    /** Adds a chain that sees each packet before anything else does, and drops those that no rule accepts. */
    void addPreroutingChain(String chain) {
        var hook = new NetlinkAttributes()
                .addBigEndian(NFTA_HOOK_HOOKNUM, NF_INET_PRE_ROUTING)
                .addBigEndian(NFTA_HOOK_PRIORITY, NF_IP_PRI_RAW);
        addChain(
                chain,
                new NetlinkAttributes()
                        .add(NFTA_CHAIN_TYPE, "filter")
                        .add(NFTA_CHAIN_HOOK, hook)
                        .addBigEndian(NFTA_CHAIN_POLICY, NftRule.NF_DROP));
    }

    /** Adds a chain that later rules can go to. */
    void addChain(String chain) {
        addChain(chain, new NetlinkAttributes());
    }

    private void addChain(String chain, NetlinkAttributes attributes) {
        attributes.add(NFTA_CHAIN_TABLE, name).add(NFTA_CHAIN_NAME, chain);
        add("chain " + chain, NFT_MSG_NEWCHAIN, CREATE, attributes);
    }

    void addRule(String chain, NftRule rule) {
        var attributes = new NetlinkAttributes()
                .add(NFTA_RULE_TABLE, name)
                .add(NFTA_RULE_CHAIN, chain)
                .add(NFTA_RULE_EXPRESSIONS, rule.expressions());
        add("rule in " + chain, NFT_MSG_NEWRULE, APPEND, attributes);
    }

    /** Ends the transaction and sends it, so call this only once. */
    void loadInto(NetNamespace namespace) throws IOException {
        addMarker(NFNL_MSG_BATCH_END);
        batch.sendTo(namespace);
    }

    private void add(String subject, int message, int flags, NetlinkAttributes attributes) {
        ByteBuffer nfgenmsg = ByteBuffer.allocate(4).put(NFPROTO_INET);
        batch.add("the nftables " + subject, (NFNL_SUBSYS_NFTABLES << 8) | message, flags, nfgenmsg, attributes);
    }

    private void addMarker(int type) {
        batch.addMarker("nftables", type, ByteBuffer.allocate(4).position(2).putShort(NFNL_SUBSYS_NFTABLES));
    }
}
