"""The `ray` command for a cluster that stays on 127.0.0.1.

`ray start` looks for the machine's outward address by aiming a socket at a public DNS server, even when it is given
an address. It has a setting that keeps it to loopback, but a worker node can't start under that. So this process is
told the answer, and the processes that it starts get the setting.
"""

import os

from ray._private import services
from ray.scripts.scripts import main

from auditor.core.processes import end_with

assert callable(services.node_ip_address_from_perspective), "Ray now finds its address in another way"
services.node_ip_address_from_perspective = lambda address=None: "127.0.0.1"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
end_with(os.getppid())
main()
