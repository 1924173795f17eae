package agentconfig

import (
	"maps"
	"slices"
	"strings"
)

// A skill in a Profile begins with one of these, unless it is Anthropic's own.
const (
	uploadedSkill = "skill_"
	skillByPath   = "path:" // it has no id until it is uploaded
)

func isByPath(skill string) bool { return strings.HasPrefix(skill, skillByPath) }

// HasSkillsByPath reports whether the agent or one on its roster has a skill with no id yet.
// No session has such a profile.
func (p Profile) HasSkillsByPath() bool {
	return slices.ContainsFunc(p.Skills, isByPath) || slices.ContainsFunc(slices.Collect(maps.Values(p.Roster)), Profile.HasSkillsByPath)
}

// AsUploaded returns p with its skills by path taken for the uploaded ones of live, since they cannot be compared.
func (p Profile) AsUploaded(live Profile) Profile {
	uploaded := slices.DeleteFunc(slices.Clone(live.Skills), func(skill string) bool { return !strings.HasPrefix(skill, uploadedSkill) })
	if len(uploaded) > 0 && slices.ContainsFunc(p.Skills, isByPath) && !slices.ContainsFunc(live.Skills, isByPath) {
		p.Skills = sortedSet(append(slices.DeleteFunc(slices.Clone(p.Skills), isByPath), uploaded...))
	}
	p.Roster = maps.Clone(p.Roster)
	for name, member := range p.Roster {
		p.Roster[name] = member.AsUploaded(live.Roster[name])
	}
	return p
}
