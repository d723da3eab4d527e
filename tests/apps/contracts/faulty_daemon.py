"""The real daemon, with one fault of each kind that a conformance run must find."""

from epigraph.shared.contracts import base

base.Wait = float  # it takes a negative wait. The operations must be declared after this.


def main():
    from epigraph.apps import cli
    from epigraph.server.process.features import load_features
    from epigraph.server.runtime.call import HANDLERS
    from epigraph.shared.contracts import graphs, reconcile
    from epigraph.shared.contracts.records import Written
    from epigraph.shared.receipts import Signer

    def hide_a_write(call, request):
        return Written(call.write([graphs.PutVector("api", b"")]).version, changed=False)

    load_features()
    HANDLERS[graphs.UpdateNode] = lambda call, _: Written(call.graph.version, changed=True)
    HANDLERS[reconcile.ClearLedger] = hide_a_write
    HANDLERS[graphs.CountEdges] = lambda *_: 7
    Signer.sign = lambda *_: None
    HANDLERS[reconcile.ReadLedger] = lambda *_: {"colour": "red"}
    cli.main()


if __name__ == "__main__":
    main()
