"""Compare the Kirin and XTCL predictions with recorded runs of X2Paddle and Paddle-Lite's opt.

python tests/score_paddle.py PATH/cases.json
"""

import json
import sys
from pathlib import Path

from oplint.checker import check_model
from oplint.readers import read_models
from oplint.tables import Catalog

VALID_TARGETS = {"kirin-npu": "huawei_kirin_npu,arm", "kunlunxin-xtcl": "kunlunxin_xtcl,x86"}
REQUIRED = 0.95


def recorded(case, valid_targets):
    if not case["x2paddle"]["ok"] or not case["opt"][valid_targets]["ok"]:
        return {"refusal": True}
    run = case["opt"][valid_targets]
    return {
        "refusal": False,
        "any op on the host": bool(run["cpu_ops"]),
        "device subgraphs": len(run["device_subgraphs"]),
        "changed values": case["x2paddle"]["versus_onnxruntime"]["result"] == "values_differ",
    }


def predicted(result):
    """opt goes by op names, so a driver's limits and dtypes are no refusal: they only show on the device."""
    of_converter = {finding.code for finding in result.findings if finding.cause.startswith("x2paddle:")}
    return {
        "refusal": "unsupported-dtype" in of_converter or any(f.code == "unsupported-op" for f in result.findings),
        "any op on the host": result.placement.host_nodes > 0,
        "device subgraphs": result.placement.device_subgraphs,
        "changed values": "wrong-result" in of_converter,
    }


def main(cases_path):
    cases = json.loads(cases_path.read_text(encoding="utf-8"))["cases"]
    models = {name: read_models(str(cases_path.parent / case["model"]))[0] for name, case in cases.items()}
    catalog, passed = Catalog([]), True
    for target_id, valid_targets in VALID_TARGETS.items():
        agreements = {}
        for name, case in cases.items():
            ours = predicted(check_model(models[name], catalog.target(target_id)))
            for measure, theirs in recorded(case, valid_targets).items():
                agreements.setdefault(measure, []).append(ours[measure] == theirs)
                if ours[measure] != theirs:
                    print(f"miss: {name} on {target_id}: {measure} is {theirs}, predicted {ours[measure]}")
        for measure, agreed in agreements.items():
            print(f"{target_id}: {measure}: {sum(agreed)} of {len(agreed)} agree ({sum(agreed) / len(agreed):.1%})")
            passed &= sum(agreed) >= REQUIRED * len(agreed)
    return 0 if passed and cases else 1


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1])))
