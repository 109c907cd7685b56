// Package orangemoneytest has Orange Money's wire formats for [simulator.Start].
package orangemoneytest
