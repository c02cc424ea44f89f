# A night's search on four GPUs. docs/cluster.md says what to fill in.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: handnet-search
spec:
  entrypoint: python -m tune --time 8h
  backoffLimit: 3 # each retry gets a new cluster, where the search continues from its storage
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  rayClusterSpec:
    rayVersion: "2.61.0"
    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # it converts the data and conducts the search, and trains nothing
        disable-usage-stats: "true"
      template:
        spec:
          serviceAccountName: handnet
          containers:
            - name: ray-head
              image: IMAGE
              env:
                - name: HANDNET_OWNER
                  value: OWNER
                - name: MLFLOW_TRACKING_URI
                  value: MLFLOW_SERVER
              resources:
                requests: {cpu: "4", memory: 16Gi, ephemeral-storage: 30Gi}
                limits: {cpu: "4", memory: 16Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 4
        minReplicas: 4
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: handnet
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray-worker
                image: IMAGE
                resources:
                  requests: {cpu: "6", memory: 24Gi, nvidia.com/gpu: "1", ephemeral-storage: 20Gi}
                  limits: {cpu: "6", memory: 24Gi, nvidia.com/gpu: "1"}
