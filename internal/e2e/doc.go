// Package e2e tests the sakia command and the documentation from outside, as a user meets them.
package e2e
