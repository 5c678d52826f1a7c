// A step of Geant4 in the terms of photonbench: its process, its flag and its surface.
#pragma once

#include "G4LogicalBorderSurface.hh"
#include "G4LogicalSkinSurface.hh"
#include "G4OpProcessSubType.hh"
#include "G4Step.hh"
#include "photon.h"
#include "physics.h"

inline Process process_of(const G4Step& step) {
  switch (step.GetPostStepPoint()->GetProcessDefinedStep()->GetProcessSubType()) {
    case fOpAbsorption:
      return Process::kAbsorption;
    case fOpRayleigh:
      return Process::kRayleigh;
    case fOpMieHG:
      return Process::kMie;
    case fOpWLS:
      return Process::kWls;
    case fOpWLS2:
      return Process::kWls2;
    default:
      return Process::kBoundary;
  }
}

inline Flag boundary_flag(const G4Step& step) {
  constexpr double kSeamLength = 3e-9 * mm;  // Geant4 takes an extra step of 2e-9 mm where phi replicas close up.
  const G4OpBoundaryProcessStatus status = Physics::boundary().GetStatus();
  const bool by_table = status >= PolishedLumirrorAirReflection && status <= GroundVM2000GlueReflection;
  if (by_table) return kDiffuselyReflected;
  switch (status) {
    case StepTooSmall:
      return kNoStep;
    case SameMaterial:
      return step.GetStepLength() < kSeamLength ? kNoStep : kTransmitted;
    case FresnelReflection:
    case TotalInternalReflection:
    case CoatedDielectricReflection:
      return kBoundaryReflected;
    case SpikeReflection:
      return kMirrorReflected;
    case LobeReflection:
    case LambertianReflection:
    case BackScattering:
      return kDiffuselyReflected;
    case Detection:
      return kDetected;
    default:
      return step.GetTrack()->GetTrackStatus() == fAlive ? kTransmitted : kSurfaceAbsorbed;
  }
}

// kNoStep for one of Geant4's steps of zero length.
inline Flag flag_of(const G4Step& step) {
  const G4StepStatus status = step.GetPostStepPoint()->GetStepStatus();
  if (status == fWorldBoundary) return kLeftWorld;
  if (status == fGeomBoundary) return boundary_flag(step);
  if (step.GetTrack()->GetTrackStatus() == fAlive) return kScattered;
  return step.GetNumberOfSecondariesInCurrentStep() > 0 ? kReemitted : kBulkAbsorbed;
}

struct SurfaceMet {
  const G4SurfaceProperty* property;  // or null
  const G4StepPoint* owner;           // the side whose placement a hit belongs to
};

// For a step that ends between two volumes. The boundary process does not tell which surface it took.
inline SurfaceMet surface_of(const G4Step& step) {
  const G4StepPoint *before = step.GetPreStepPoint(), *after = step.GetPostStepPoint();
  const G4VPhysicalVolume *left = before->GetPhysicalVolume(), *entered = after->GetPhysicalVolume();
  if (const auto* border = G4LogicalBorderSurface::GetSurface(left, entered)) {
    return {border->GetSurfaceProperty(), after};
  }
  const bool descends = entered->GetMotherLogical() == left->GetLogicalVolume();
  for (const G4StepPoint* side : {descends ? after : before, descends ? before : after}) {
    if (const auto* skin = G4LogicalSkinSurface::GetSurface(side->GetPhysicalVolume()->GetLogicalVolume())) {
      return {skin->GetSurfaceProperty(), side};
    }
  }
  return {nullptr, after};
}
