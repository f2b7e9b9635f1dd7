package kube

import (
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubectl/pkg/util/podutils"
)

// KuredLock is where kured keeps its lock by default, on its DaemonSet. A Workload has no other annotation.
const KuredLock = "weave.works/kured-node-lock"

// Workload is a Deployment, StatefulSet or DaemonSet, as far as its status tells how it is.
type Workload struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	Wanted, Available int
	MinReadySeconds   int32
	Selector          *metav1.LabelSelector
	Rollout
	// Kured has the settings of a DaemonSet's container that runs kured, if it has one.
	Kured *corev1.Container
	// Images are those of its containers, less the init containers.
	Images []string
}

// DeepCopyObject lets the cache keep workloads.
func (w *Workload) DeepCopyObject() runtime.Object {
	return &Workload{w.TypeMeta, *w.DeepCopy(), w.Wanted, w.Available, w.MinReadySeconds, w.Selector.DeepCopy(), Rollout{w.MayBeDown, w.Template.DeepCopy(), w.Ordered}, w.Kured.DeepCopy(), slices.Clone(w.Images)}
}

// trim keeps only what the readers of the cache need. An informer may trim an object twice.
func trim(object any) any {
	workload := func(kind string, m metav1.ObjectMeta, wanted, available, minReady int32, selector *metav1.LabelSelector, rollout Rollout, pod *corev1.PodSpec) *Workload {
		w := &Workload{metav1.TypeMeta{APIVersion: "apps/v1", Kind: kind}, identity(m), int(wanted), int(available), minReady, selector, rollout, nil, nil}
		w.Labels, w.OwnerReferences = m.Labels, m.OwnerReferences
		for i := range pod.Containers {
			w.Images = append(w.Images, pod.Containers[i].Image)
		}
		return w
	}
	switch o := object.(type) {
	case *corev1.Node:
		node := *o
		node.ManagedFields, node.Status.Images, node.Status.VolumesAttached, node.Status.VolumesInUse = nil, nil, nil, nil
		return &node
	case *corev1.Pod:
		return trimPod(o)
	case *policyv1.PodDisruptionBudget:
		budget := &policyv1.PodDisruptionBudget{ObjectMeta: identity(o.ObjectMeta), Spec: o.Spec, Status: o.Status}
		budget.OwnerReferences = o.OwnerReferences
		return budget
	case *storagev1.VolumeAttachment:
		return &storagev1.VolumeAttachment{ObjectMeta: identity(o.ObjectMeta), Spec: o.Spec, Status: storagev1.VolumeAttachmentStatus{DetachError: o.Status.DetachError}}
	case *appsv1.Deployment:
		return workload("Deployment", o.ObjectMeta, *o.Spec.Replicas, o.Status.AvailableReplicas, o.Spec.MinReadySeconds, o.Spec.Selector, DeploymentRollout(o), &o.Spec.Template.Spec)
	case *appsv1.StatefulSet:
		return workload("StatefulSet", o.ObjectMeta, *o.Spec.Replicas, o.Status.AvailableReplicas, o.Spec.MinReadySeconds, o.Spec.Selector, StatefulSetRollout(o), &o.Spec.Template.Spec)
	case *appsv1.DaemonSet:
		w := workload("DaemonSet", o.ObjectMeta, o.Status.DesiredNumberScheduled, o.Status.NumberAvailable, o.Spec.MinReadySeconds, o.Spec.Selector, Rollout{}, &o.Spec.Template.Spec)
		if lock := o.Annotations[KuredLock]; lock != "" {
			w.Annotations = map[string]string{KuredLock: lock}
		}
		w.Kured = kuredOf(o.Spec.Template.Spec.Containers)
		return w
	}
	return object
}

// kuredOf knows kured by its image or its command.
func kuredOf(containers []corev1.Container) *corev1.Container {
	for _, c := range containers {
		image, _, _ := strings.Cut(strings.ReplaceAll(path.Base(c.Image), "@", ":"), ":")
		if image == "kured" || (len(c.Command) > 0 && path.Base(c.Command[0]) == "kured") {
			return &corev1.Container{Command: c.Command, Args: c.Args, Env: c.Env, EnvFrom: c.EnvFrom}
		}
	}
	return nil
}

func identity(m metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name, UID: m.UID, ResourceVersion: m.ResourceVersion, CreationTimestamp: m.CreationTimestamp}
}

// Owner returns a pod's controller, if it has one. For a ReplicaSet that is named after a
// Deployment and its template's hash, it gives that Deployment's kind and name with the ReplicaSet's UID.
func Owner(pod *corev1.Pod) *metav1.OwnerReference {
	owner := metav1.GetControllerOf(pod)
	if owner == nil || owner.APIVersion != "apps/v1" || owner.Kind != "ReplicaSet" {
		return owner
	}
	if name, hashed := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); hashed {
		owner.Kind, owner.Name = "Deployment", name
	}
	return owner
}

// trimPod keeps the status only of a pod that isn't ready, to say why.
func trimPod(full *corev1.Pod) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: identity(full.ObjectMeta), Spec: schedulingRules(full.Spec), Status: full.Status}
	pod.Labels, pod.DeletionTimestamp = full.Labels, full.DeletionTimestamp
	if mirrored, static := full.Annotations[corev1.MirrorPodAnnotationKey]; static {
		pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: mirrored}
	}
	if owner := Owner(full); owner != nil {
		pod.OwnerReferences = []metav1.OwnerReference{*owner}
	}
	for _, condition := range full.Status.Conditions {
		if condition.Type == corev1.PodReady && podutils.IsPodReady(full) {
			pod.Status = corev1.PodStatus{Phase: full.Status.Phase, Conditions: []corev1.PodCondition{condition}, ResourceClaimStatuses: full.Status.ResourceClaimStatuses}
		}
	}
	return pod
}

// schedulingRules keeps what tells where a pod can run, and whether it is meant to last.
func schedulingRules(s corev1.PodSpec) corev1.PodSpec {
	demands := func(containers []corev1.Container) (kept []corev1.Container) {
		for _, c := range containers {
			onHost := slices.DeleteFunc(slices.Clone(c.Ports), func(port corev1.ContainerPort) bool { return port.HostPort == 0 })
			if len(onHost)+len(c.Resources.Requests) > 0 {
				kept = append(kept, corev1.Container{Ports: onHost, Resources: corev1.ResourceRequirements{Requests: c.Resources.Requests}, RestartPolicy: c.RestartPolicy})
			}
		}
		return kept
	}
	rules := corev1.PodSpec{
		NodeName: s.NodeName, ReadinessGates: s.ReadinessGates, RestartPolicy: s.RestartPolicy,
		Containers: demands(s.Containers), InitContainers: demands(s.InitContainers), Resources: s.Resources, Overhead: s.Overhead,
		NodeSelector: s.NodeSelector, Affinity: s.Affinity, Tolerations: s.Tolerations, TopologySpreadConstraints: s.TopologySpreadConstraints,
		Priority: s.Priority, PreemptionPolicy: s.PreemptionPolicy,
	}
	for _, v := range s.Volumes {
		if disk, _ := InlineDisk(v); disk != "" || v.PersistentVolumeClaim != nil || v.Ephemeral != nil {
			rules.Volumes = append(rules.Volumes, v)
		}
	}
	return rules
}

// InlineDisk names a disk that a pod mounts with no claim. For any other volume the name is "".
// Two pods of one node may mount the same disk only if both share it.
func InlineDisk(v corev1.Volume) (name string, shares bool) {
	switch {
	case v.AWSElasticBlockStore != nil:
		return v.AWSElasticBlockStore.VolumeID, false
	case v.GCEPersistentDisk != nil:
		return v.GCEPersistentDisk.PDName, v.GCEPersistentDisk.ReadOnly
	case v.ISCSI != nil:
		return v.ISCSI.IQN, v.ISCSI.ReadOnly
	case v.RBD != nil:
		return v.RBD.RBDPool + "/" + v.RBD.RBDImage, v.RBD.ReadOnly
	}
	return "", false
}
