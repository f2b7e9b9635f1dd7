package manifest

import (
	"cmp"
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Shape has the fields of a Service's or a StatefulSet's spec on which its data depends, and those that say what an autoscaler scales.
type Shape struct {
	Type      corev1.ServiceType
	Replicas  *int64
	Ordinals  struct{ Start *int64 }
	Retention appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy `json:"persistentVolumeClaimRetentionPolicy"`

	ScaleTargetRef struct{ APIVersion, Kind, Name string }
	MinReplicas    *int64
}

// DeleteClaims is the retention policy with which a StatefulSet's claims go with their pods.
const DeleteClaims = appsv1.DeletePersistentVolumeClaimRetentionPolicyType

// ShapeOf takes an object of any kind.
func ShapeOf(object runtime.Object) Shape {
	var d document
	encoded, _ := json.Marshal(object) // it was decoded from JSON
	_ = json.Unmarshal(encoded, &d)    // a field of another shape leaves the others usable
	return d.Spec.Shape
}

// Patched is what Helm makes of the live shape, on its way from one manifest to the next.
func (s Shape) Patched(from, to Shape) Shape {
	s.Type = patchedField(s.Type, from.Type, to.Type)
	s.Replicas = patchedField(s.Replicas, from.Replicas, to.Replicas)
	s.Ordinals.Start = patchedField(s.Ordinals.Start, from.Ordinals.Start, to.Ordinals.Start)
	s.Retention.WhenScaled = patchedField(s.Retention.WhenScaled, from.Retention.WhenScaled, to.Retention.WhenScaled)
	return s
}

// patchedField keeps the live value only if neither manifest sets the field.
func patchedField[T comparable](live, from, to T) T {
	var unset T
	if from == unset && to == unset {
		return live
	}
	return to
}

// LosesBalancer is true if a Service stops being a load balancer.
func (s Shape) LosesBalancer(next Shape) bool {
	return s.Type == corev1.ServiceTypeLoadBalancer && next.Type != s.Type
}

// LosesClaims is true if a StatefulSet gives up a pod, and deletes that pod's claims.
func (s Shape) LosesClaims(next Shape) bool {
	first, end := s.OrdinalRange()
	nextFirst, nextEnd := next.OrdinalRange()
	return next.Retention.WhenScaled == DeleteClaims && first < end && (nextFirst > first || nextEnd < end)
}

// OrdinalRange returns that of the first pod, and the one after the last.
func (s Shape) OrdinalRange() (first, end int64) {
	first = *cmp.Or(s.Ordinals.Start, new(int64(0)))
	return first, first + *cmp.Or(s.Replicas, new(int64(1)))
}
