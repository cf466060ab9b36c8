# Set the image and the brokers, and make the token:
#
#   kubectl create secret generic wordcount --from-literal=token="$(openssl rand -hex 16)"
apiVersion: v1
kind: Service
metadata:
  name: wordcount
spec:
  clusterIP: None
  publishNotReadyAddresses: true # an instance that is restoring one task answers for its others
  selector: {app: wordcount}
  ports: [{name: http, port: 8080}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: wordcount
spec:
  serviceName: wordcount
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: wordcount}
  template:
    metadata:
      labels: {app: wordcount}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080"}
    spec:
      terminationGracePeriodSeconds: 30
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 65532}
      containers:
        - name: app
          image: weir:latest
          args: [run, wordcount]
          env:
            - {name: WEIR_INSTANCE_ID, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: WEIR_BROKERS, value: "kafka:9092"}
            - {name: WEIR_HTTP, value: ":8080"}
            - {name: WEIR_ADVERTISE, value: "http://$(WEIR_INSTANCE_ID).wordcount:8080"}
            - {name: WEIR_HTTP_TOKEN_FILE, value: /secrets/token}
            - {name: WEIR_STANDBYS, value: "1"}
            - {name: WEIR_MEMORY, value: 512MiB}
          ports: [{name: http, containerPort: 8080}]
          livenessProbe: {httpGet: {path: /healthz, port: http}}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 2}
          resources:
            requests: {cpu: "1", memory: 768Mi}
            limits: {memory: 768Mi}
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
          volumeMounts:
            - {name: state, mountPath: /state}
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - {name: secrets, secret: {secretName: wordcount}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 10Gi}}
