"""One of two training processes: python two_processes.py RANK FOLDER DATA SETTINGS"""

import json
import os
import sys

import torch.distributed

import radbench

if __name__ == "__main__":
    rank, folder, data, settings = sys.argv[1:]
    os.environ.update(RANK=rank, LOCAL_RANK=rank, WORLD_SIZE="2", LOCAL_WORLD_SIZE="2", GLOO_SOCKET_IFNAME="lo")
    os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT="0")  # Accelerate wants them, though the file below is used
    torch.distributed.init_process_group("gloo", f"file://{folder}/rendezvous", rank=int(rank), world_size=2)
    radbench.train("l2", "clinic", f"{folder}/run", data=data, settings=json.loads(settings))
    torch.distributed.destroy_process_group()
