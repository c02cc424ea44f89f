"""Stage: add a teacher's labels to the dataset, if the phase names a teacher."""

from handnet.workflow.stage import run_stage
from handnet.workflow.teach import teach

if __name__ == "__main__":
    run_stage("teach", teach)
