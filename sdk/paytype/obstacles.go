package paytype

// Obstacle is why a closed case cannot be reopened.
type Obstacle string

const (
	// ObstacleNotDismissed means that the case was closed in another way, such as a release.
	ObstacleNotDismissed Obstacle = "not_dismissed"

	// ObstacleReopened means that this dismissal has been undone already.
	ObstacleReopened Obstacle = "reopened"

	// ObstacleRefunded means that the payment was given back whole, or is being.
	ObstacleRefunded Obstacle = "refunded"

	// ObstaclePayloadGone means that the work cannot be run again: its payload was
	// purged, or deleted by the earlier version of payonce that dismissed it.
	ObstaclePayloadGone Obstacle = "payload_gone"

	// ObstacleOvertaken means that what the case was about has changed since, as
	// when the provider has confirmed an unconfirmed payment.
	ObstacleOvertaken Obstacle = "overtaken"
)
