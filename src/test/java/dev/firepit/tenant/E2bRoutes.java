package dev.firepit.tenant;

import java.util.List;

/** A call for each route of E2B's control plane. A name in braces stands for something that a tenant owns. */
final class E2bRoutes {
    record Route(String method, String path, String body) {}

    static final List<Route> ALL = """
            POST /sandboxes {"templateID":"{template}"}
            GET /v2/sandboxes
            GET /sandboxes
            GET /sandboxes/metrics?sandbox_ids={sandbox}
            GET /sandboxes/{sandbox}
            DELETE /sandboxes/{sandbox}
            POST /sandboxes/{sandbox}/timeout {"timeout":1}
            PUT /sandboxes/{sandbox}/network
            POST /sandboxes/{sandbox}/connect
            POST /sandboxes/{sandbox}/resume
            POST /sandboxes/{sandbox}/refreshes
            POST /sandboxes/{sandbox}/pause
            POST /sandboxes/{sandbox}/fork
            POST /sandboxes/{sandbox}/snapshots
            GET /sandboxes/{sandbox}/metrics
            GET /sandboxes/{sandbox}/logs
            GET /v2/sandboxes/{sandbox}/logs
            GET /snapshots?sandboxID={sandbox}
            POST /v3/templates {"name":"reserved"}
            GET /templates/any/files/{hash}
            POST /v2/templates/{template}/builds/{build}
            GET /templates/{template}/builds/{build}/status
            GET /templates
            GET /v2/templates/{template}
            GET /templates/aliases/{template}
            GET /templates/{template}/builds
            GET /templates/{template}/tags
            POST /templates/tags {"target":"{template}","tags":["taken"]}
            DELETE /templates/tags {"name":"{template}","tags":["default"]}
            DELETE /templates/{template}
            GET /events/sandboxes
            GET /events/sandboxes/{sandbox}
            POST /events/webhooks {"url":"https://a.test/","enabled":false,"signatureSecret":"x"}
            GET /events/webhooks
            GET /events/webhooks/{webhook}
            PATCH /events/webhooks/{webhook} {"enabled":true}
            DELETE /events/webhooks/{webhook}
            POST /secrets {"name":"fresh","value":"x"}
            GET /secrets
            GET /secrets/{secret}
            POST /secrets/{secret} {"value":"x"}
            DELETE /secrets/{secret}
            POST /volumes {"name":"fresh"}
            GET /volumes
            GET /volumes/{volumeId}
            DELETE /volumes/{volumeId}
            """.lines()
            .map(line -> line.split(" ", 3))
            .map(words -> new Route(words[0], words[1], words.length == 3 ? words[2] : ""))
            .toList();

    private E2bRoutes() {}
}
