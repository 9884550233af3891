package news

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// followUpMark joins a request's id and a follow-up's number.
const followUpMark = "+"

// FollowUpID names the follow-up of a request that has this index in its FollowUps.
func FollowUpID(requestID string, index int) string {
	return requestID + followUpMark + strconv.Itoa(index+1)
}

// SplitFollowUpID undoes FollowUpID. For any other id it returns that id and -1.
func SplitFollowUpID(id string) (requestID string, index int) {
	requestID, suffix, _ := strings.Cut(id, followUpMark)
	number, err := strconv.Atoi(suffix)
	if err != nil || number < 1 {
		return id, -1
	}
	return requestID, number - 1
}

// FollowUp returns one of a request's follow-ups as a request of its own, for all that reads outputs and evidence.
func (t *Task) FollowUp(request Request, index int) Request {
	record := request.Record
	record.ID = FollowUpID(record.ID, index)
	measured := t.FollowUps[record.ID]
	record.TreeBefore, record.Changes = cmp.Or(measured.TreeBefore, record.TreeBefore), measured.Changes
	return Request{Record: record, View: request.FollowUps[index]}
}

// FindWork is Find by id, which may also be a follow-up's.
func (t *Task) FindWork(id string) (Request, error) {
	requestID, index := SplitFollowUpID(id)
	request, err := t.Find(requestID, nil)
	switch {
	case err != nil || index < 0:
		return request, err
	case index >= len(request.FollowUps):
		return Request{}, fmt.Errorf("request %s has no follow-up %d", request.Record.ID, index+1)
	}
	return t.FollowUp(request, index), nil
}
